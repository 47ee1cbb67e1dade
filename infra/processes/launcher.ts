import { type ChildProcess, type StdioOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { constants } from "node:os";
import { StintError, messageOf } from "../../schemas/errors.ts";
import { endProcesses, signalGroup } from "./end-processes.ts";
import type { Environment } from "./environment.ts";
import { Ledger } from "./ledger.ts";
import { type Marker, PROCESS_VARIABLE, formatMarker } from "./marker.ts";
import { type Pipe, PipeStock } from "./pipe-stock.ts";
import type { Command, Started } from "./scope.ts";
import { startWatcher } from "./watcher.ts";

/** Starts processes so that they can always be found again: watched, marked and in the ledger. */
export class Launcher {
  readonly #supervisorId: string;
  readonly #ledger: Ledger;
  readonly #pipes: PipeStock;
  #watcher: ChildProcess | undefined;

  constructor(supervisorId: string, env: Environment) {
    this.#supervisorId = supervisorId;
    this.#ledger = new Ledger(supervisorId);
    this.#pipes = new PipeStock(this.#ledger.folder, env);
  }

  takePipe(): Promise<Pipe> {
    this.#prepare();
    return this.#pipes.take();
  }

  /** The process exists and is on record before this first yields. */
  async launch(command: Command, marker: Marker, stdio: StdioOptions): Promise<Started & { child: ChildProcess }> {
    const { file, args, cwd } = command;
    const env = { ...command.env, [PROCESS_VARIABLE]: formatMarker(marker) };
    let child: ChildProcess | undefined;
    try {
      this.#prepare();
      child = spawn(file, args, { cwd, env, stdio, detached: true });
      if (child.pid === undefined) throw (await once(child, "error"))[0];
      this.#ledger.add(child.pid, marker);
      return { child, ...this.#follow(child, child.pid, marker) };
    } catch (error) {
      signalGroup(child?.pid ?? 0, "SIGKILL");
      throw new StintError("invalid", "start_failed", `Cannot start ${file}: ${explain(error, cwd)}`, { cause: error });
    }
  }

  /** Call it once the processes are gone. */
  async close(): Promise<void> {
    const watcher = this.#watcher;
    if (watcher?.kill("SIGKILL")) {
      watcher.ref();
      await once(watcher, "exit");
    }
    this.#ledger.destroy();
  }

  #prepare(): void {
    if (!this.#watcher) {
      const forget = (): void => (this.#watcher = undefined);
      this.#watcher = startWatcher(this.#supervisorId).once("exit", forget).once("error", forget);
    }
    this.#ledger.create();
  }

  #follow(child: ChildProcess, pid: number, { supervisorId, serial }: Marker): Started {
    const exited = new Promise<number>((resolve) => {
      child.once("exit", (code, signal) => {
        this.#forgetWhenEmpty(pid);
        resolve(signal ? 128 + constants.signals[signal] : (code ?? 1));
      });
    });
    const isOwn = (other: Marker): boolean => other.supervisorId === supervisorId && other.serial === serial;
    return { pid, exited, end: () => endProcesses(isOwn, supervisorId) };
  }

  /** The id of an empty group may go to a stranger, so it must not stay in the ledger. */
  #forgetWhenEmpty(group: number): void {
    if (signalGroup(group, 0)) setTimeout(() => this.#forgetWhenEmpty(group), 1000).unref();
    else this.#ledger.remove(group);
  }
}

function explain(error: unknown, cwd: string): string {
  const { code } = error as NodeJS.ErrnoException;
  if (!existsSync(cwd)) return `the folder ${cwd} does not exist. Restore it.`;
  if (code === "ENOENT") return "it was not found. Install it, or put it on PATH.";
  if (code === "E2BIG") return "the command is too long. Put it in a file and run that.";
  return messageOf(error);
}
