import { execFile } from "node:child_process";
import { closeSync, constants, openSync, rmSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import type { Environment } from "./environment.ts";

const BATCH_SIZE = 32;

export interface Pipe {
  readFd: number;
  writeFd: number;
}

/**
 * Real pipes. What Node gives a child is a socket, on which Linux fails `echo > /dev/stderr` and `tee /dev/stdout`.
 * Only `mkfifo` can make one from here, so they are made in batches.
 */
export class PipeStock {
  readonly #folder: string;
  readonly #env: Environment;
  readonly #ready: string[] = [];
  #made = 0;
  #refill: Promise<void> | undefined;

  constructor(folder: string, env: Environment) {
    this.#folder = folder;
    this.#env = env;
  }

  async take(): Promise<Pipe> {
    for (;;) {
      const path = this.#ready.pop();
      const pipe = path === undefined ? undefined : openPipe(path);
      if (pipe) return pipe;
      if (this.#ready.length === 0) await (this.#refill ??= this.#make().finally(() => (this.#refill = undefined)));
    }
  }

  async #make(): Promise<void> {
    const paths = Array.from({ length: BATCH_SIZE }, () => join(this.#folder, `pipe-${this.#made++}`));
    await promisify(execFile)("mkfifo", paths, { env: this.#env });
    this.#ready.push(...paths);
  }
}

/** Undefined when the file has been cleared out of the temporary space. */
function openPipe(path: string): Pipe | undefined {
  let readFd: number | undefined;
  try {
    readFd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    return { readFd, writeFd: openSync(path, constants.O_WRONLY) };
  } catch (error) {
    if (readFd !== undefined) closeSync(readFd);
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return undefined;
    throw error;
  } finally {
    rmSync(path, { force: true });
  }
}
