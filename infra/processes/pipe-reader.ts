import { readSync } from "node:fs";
import { type OnReadOpts, Socket, type SocketConstructorOpts } from "node:net";

/**
 * Takes a piece of output, which it must copy if it keeps it: the memory is used again.
 * A promise holds the program back until it settles. It must not throw or reject.
 */
export type OutputSink = (chunk: Buffer) => Promise<void> | undefined;

/** One buffer serves every pipe, so that reading makes no garbage. */
const buffer = Buffer.allocUnsafeSlow(64 * 1024);

/** The most that Linux lets an unprivileged process keep in a pipe. */
const MAX_PIPE_BYTES = 1024 * 1024;

/** How long a command's helpers, as in `make > >(tee log)`, get to finish after it. */
const STRAGGLER_GRACE_MS = 100;

export class PipeReader {
  /** Resolves when every process has closed the pipe. */
  readonly closed: Promise<void>;
  readonly #fd: number;
  readonly #sink: OutputSink;
  readonly #socket: Socket;
  #paused = false;

  constructor(fd: number, sink: OutputSink) {
    this.#fd = fd;
    this.#sink = sink;
    const options: SocketConstructorOpts & { onread: OnReadOpts } = {
      fd,
      writable: false,
      onread: { buffer, callback: (bytes) => this.#deliver(bytes) },
    };
    this.#socket = new Socket(options).on("error", () => this.close());
    this.closed = new Promise((resolve) => this.#socket.once("close", () => resolve()));
  }

  /** Resolves once the sink has all that was written so far, even if a process that was left behind holds the pipe. */
  async catchUp(): Promise<void> {
    this.#drain();
    if (this.#socket.destroyed) return;
    let grace: NodeJS.Timeout | undefined;
    await Promise.race([this.closed, new Promise((resolve) => (grace = setTimeout(resolve, STRAGGLER_GRACE_MS)))]);
    clearTimeout(grace);
    this.#drain();
    // macOS sends no event when the last writer of a named pipe closes it.
    const poll = setInterval(() => this.#paused || this.#drain(), 1000).unref();
    void this.closed.then(() => clearInterval(poll));
    this.#socket.unref();
  }

  close(): void {
    this.#socket.destroy();
  }

  #deliver(bytes: number): boolean {
    const ready = this.#sink(buffer.subarray(0, bytes));
    if (!ready) return true;
    this.#paused = true;
    void ready.then(() => {
      this.#paused = false;
      if (!this.#socket.destroyed) this.#socket.resume();
    });
    return false;
  }

  #drain(): void {
    for (let total = 0; total < MAX_PIPE_BYTES && !this.#socket.destroyed;) {
      let bytes: number;
      try {
        bytes = readSync(this.#fd, buffer);
      } catch {
        return; // The pipe is empty, and still open.
      }
      if (bytes === 0) this.close();
      else this.#deliver(bytes);
      total += bytes;
    }
  }
}
