import type { ChildProcessWithoutNullStreams, StdioOptions } from "node:child_process";
import { randomUUID } from "node:crypto";
import { closeSync } from "node:fs";
import { StintError } from "../../schemas/errors.ts";
import { endProcesses } from "./end-processes.ts";
import { type Environment, cleanEnvironment } from "./environment.ts";
import { Launcher } from "./launcher.ts";
import type { Selector } from "./marker.ts";
import { PipeReader } from "./pipe-reader.ts";
import type { Command, Owner, ProcessScope, Wrap } from "./scope.ts";

export interface SupervisorOptions {
  /** The same for every worker of one store, and different for any other store. */
  storeId: string;
  /** What the clean environment is picked from. By default this process's own. */
  env?: NodeJS.ProcessEnv;
}

/**
 * The one place that starts a run's processes; a worker has one. They die with the worker, however it ends.
 * A method that ends processes resolves once they are gone, and rejects if some cannot be killed.
 */
export class ProcessSupervisor {
  readonly #id = randomUUID();
  readonly #storeId: string;
  readonly #env: Environment;
  readonly #launcher: Launcher;
  /** The chains that have started a process here. */
  readonly #chains = new Set<string>();
  #serial = 0;
  #closed = false;

  constructor({ storeId, env = process.env }: SupervisorOptions) {
    this.#storeId = storeId;
    this.#env = cleanEnvironment(env);
    this.#launcher = new Launcher(this.#id, this.#env);
  }

  /** Costs nothing until it starts a process, and needs no closing. */
  scope(owner: Owner, wrap: Wrap = (command) => command): ProcessScope {
    const { rootRunId, runId, epoch } = owner;
    let used = false;
    let ended = false;

    const refuseIfEnded = (): void => {
      if (!ended && !this.#closed) return;
      throw new StintError("conflict", "scope_ended", `This worker no longer owns run ${runId}, so it starts nothing.`);
    };

    const launch = (command: Command, stdio: StdioOptions): ReturnType<Launcher["launch"]> => {
      refuseIfEnded();
      used = true;
      this.#chains.add(rootRunId);
      const marker = { ...owner, storeId: this.#storeId, supervisorId: this.#id, serial: ++this.#serial };
      return this.#launcher.launch(wrap({ ...command, env: { ...this.#env, ...command.env } }), marker, stdio);
    };

    const endRunning = async (): Promise<void> => {
      if (used) await this.#end((it) => it.supervisorId === this.#id && it.runId === runId && it.epoch === epoch);
    };

    return {
      owner,
      startCommand: async (command, sink) => {
        refuseIfEnded();
        const { readFd, writeFd } = await this.#launcher.takePipe();
        const reader = new PipeReader(readFd, sink);
        try {
          const { pid, exited, end } = await launch(command, ["ignore", writeFd, writeFd]);
          return { pid, end, exited: exited.finally(() => reader.catchUp()), outputClosed: reader.closed };
        } catch (error) {
          reader.close();
          throw error;
        } finally {
          closeSync(writeFd);
        }
      },
      startProgram: async (command) => {
        const { child, ...started } = await launch(command, "pipe");
        const { stdin, stdout, stderr } = child as ChildProcessWithoutNullStreams;
        // A write to a program that has died must not bring the worker down. `exited` tells what happened.
        return { ...started, stdin: stdin.on("error", () => {}), stdout, stderr };
      },
      endRunning,
      end: () => {
        ended = true;
        return endRunning();
      },
    };
  }

  /**
   * Ends what a chain has left running on this host. It is free, and does nothing, if the chain started no process
   * under this supervisor, so every worker that may have run a part of the chain must call it.
   */
  async endChain(rootRunId: string): Promise<void> {
    if (this.#chains.delete(rootRunId)) await this.#end((it) => it.rootRunId === rootRunId);
  }

  /** For a take-over: ends the run's processes of lower epochs on this host, whether their worker is dead or frozen. */
  endEarlierOwners({ runId, epoch }: Pick<Owner, "runId" | "epoch">): Promise<void> {
    return this.#end((it) => it.runId === runId && it.epoch < epoch);
  }

  async close(): Promise<void> {
    this.#closed = true;
    if (this.#serial > 0) await this.#end((it) => it.supervisorId === this.#id);
    await this.#launcher.close();
  }

  #end(selects: Selector): Promise<void> {
    return endProcesses((marker) => marker.storeId === this.#storeId && selects(marker), this.#id);
  }
}
