import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

export type ServerProcess = {
  pid: number | undefined;
  /** Rejects, with the server's last words, if it ends first. */
  ready: Promise<void>;
  /** How it ended, with its last words. */
  ended: Promise<string>;
  /** Signals the server, even a paused one, and kills it if that does not end it. */
  stop(signal?: NodeJS.Signals): Promise<void>;
};

export type ServerCommand = {
  program: string;
  args: string[];
  cwd: string;
  /** What the server prints on standard error once it takes connections. */
  readyText: string;
  user?: { uid: number; gid: number };
};

export type ServerOptions = {
  onOutput?: (line: string) => void;
  /** An open file that the server inherits, and so holds for as long as it lives. */
  holds?: number;
};

const SHUTDOWN_MS = 10_000;

export function spawnServer(command: ServerCommand, { onOutput, holds }: ServerOptions = {}): ServerProcess {
  const { program, args, cwd, readyText, user } = command;
  const child = spawn(program, args, { cwd, ...user, env: {}, stdio: ["ignore", "ignore", "pipe", holds ?? "ignore"] });
  let lastWords = "";

  const ended = new Promise<string>((resolve) => {
    child.on("error", (error) => resolve(error.message));
    child.on("close", (code, signal) => resolve(signal ?? `exit code ${code}: ${lastWords}`));
  });
  const ready = new Promise<void>((resolve, reject) => {
    void ended.then((how) => reject(new Error(how)));
    if (!child.stderr) return;
    createInterface(child.stderr).on("line", (line) => {
      lastWords = line || lastWords;
      onOutput?.(line);
      if (line.includes(readyText)) resolve();
    });
  });

  async function stop(signal: NodeJS.Signals = "SIGTERM"): Promise<void> {
    child.kill(signal);
    child.kill("SIGCONT");
    const patience = setTimeout(() => child.kill("SIGKILL"), SHUTDOWN_MS);
    await ended;
    clearTimeout(patience);
  }

  return { pid: child.pid, ready, ended, stop };
}
