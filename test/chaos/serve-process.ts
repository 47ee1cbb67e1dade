import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";
import { execa } from "execa";

const cliPath = createRequire(import.meta.url).resolve("#dist/services/edges/cli/main.js");

export type Environment = Record<string, string | undefined>;

export function runCli(args: string[], env: Environment) {
  return execa(process.execPath, [cliPath, ...args], { env, extendEnv: false, cwd: env.HOME, reject: false });
}

/** The product names its services when it is asked for one that it lacks, so a new one is covered by itself. */
export async function serviceNames(env: Environment): Promise<string[]> {
  const { stderr } = await runCli(["serve", "--only", "nope"], env);
  const names = /Choose from: ([\w, -]+)\./.exec(stderr)?.[1]?.split(", ");
  if (!names) throw new Error(`stint serve did not name its services: ${stderr}`);
  return names;
}

/** One `stint serve`, in a process of its own. */
export class ServeProcess {
  readonly #child: ChildProcess;
  /** False if it ended first. */
  readonly ready: Promise<boolean>;
  /** The exit code, or the signal that ended it. */
  readonly ended: Promise<number | string>;
  readonly output: string[] = [];

  constructor(args: string[], env: Environment, onOutput?: (line: string) => void) {
    const child = spawn(process.execPath, [cliPath, "serve", "--port", "0", ...args], { env, cwd: env.HOME });
    this.#child = child;
    this.ended = once(child, "close").then(([code, signal]) => code ?? signal);
    this.ready = new Promise((resolve) => {
      void this.ended.then(() => resolve(false));
      for (const stream of [child.stdout, child.stderr]) {
        createInterface(stream).on("line", (line) => {
          this.output.push(line);
          onOutput?.(line);
          if (line.includes('"msg":"ready"')) resolve(true);
        });
      }
    });
  }

  get pid(): number {
    return this.#child.pid!;
  }

  signal(signal: NodeJS.Signals): void {
    this.#child.kill(signal);
  }

  async kill(): Promise<void> {
    this.signal("SIGKILL");
    await this.ended;
  }
}
