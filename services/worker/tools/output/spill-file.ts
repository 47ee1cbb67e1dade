import { type FileHandle, open } from "node:fs/promises";
import { messageOf } from "../../../../schemas/errors.ts";
import { createScratchDir, newScratchPath } from "./scratch.ts";

/** More than this waiting for the disk holds the writer back. */
const BACKLOG_BYTES = 512 * 1024;
/** Left alone, the kernel writes gigabytes back at once, and the journal's syncs on that disk wait for seconds. */
const MAX_UNSYNCED_BYTES = 8 * 1024 * 1024;

/** Output on its way to a file in the scratch folder. Two buffers take turns, so a long stream makes no garbage. */
export class SpillFile {
  readonly path: string;
  /** Why the file is missing or incomplete. No method throws, because the call's result must not be lost with it. */
  failure: string | undefined;
  #handle: FileHandle | undefined;
  #filling: Buffer = Buffer.alloc(0);
  #writing: Buffer = Buffer.alloc(0);
  #backlog = 0;
  #unsynced = 0;
  #queue: Promise<void> = Promise.resolve();

  constructor(scratchDir: string) {
    this.path = newScratchPath(scratchDir, "output", ".log");
    this.#enqueue(async () => {
      await createScratchDir(scratchDir);
      this.#handle = await open(this.path, "ax", 0o600);
    });
  }

  /** Copies `chunk`. Returns a promise when the writer should wait. */
  write(chunk: Buffer): Promise<void> | undefined {
    if (chunk.length === 0 || this.failure !== undefined) return undefined;
    if (this.#backlog === 0) this.#enqueue(() => this.#flush());
    this.#filling = withRoom(this.#filling, this.#backlog, chunk.length);
    this.#backlog += chunk.copy(this.#filling, this.#backlog);
    return this.#backlog >= BACKLOG_BYTES ? this.#queue : undefined;
  }

  /** Resolves once the file exists and has everything written so far, or has failed. */
  settled(): Promise<void> {
    return this.#queue;
  }

  close(): Promise<void> {
    this.#enqueue(async () => this.#handle?.close());
    return this.#queue;
  }

  #enqueue(step: () => Promise<void>): void {
    this.#queue = this.#queue.then(step).catch((error: unknown) => void (this.failure ??= messageOf(error)));
  }

  async #flush(): Promise<void> {
    [this.#filling, this.#writing] = [this.#writing, this.#filling];
    const bytes = this.#writing.subarray(0, this.#backlog);
    this.#backlog = 0;
    await this.#handle?.appendFile(bytes);
    this.#unsynced += bytes.length;
    if (this.#unsynced < MAX_UNSYNCED_BYTES) return;
    this.#unsynced = 0;
    await this.#handle?.datasync();
  }
}

/** `buffer`, or a larger copy of its first `used` bytes, with room for `more`. */
export function withRoom(buffer: Buffer, used: number, more: number): Buffer {
  if (used + more <= buffer.length) return buffer;
  const larger = Buffer.allocUnsafe(Math.max(used + more, buffer.length * 2));
  buffer.copy(larger, 0, 0, used);
  return larger;
}
