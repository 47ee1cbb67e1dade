import { StringDecoder } from "node:string_decoder";
import { showNul } from "../../../../machines/text/binary.ts";
import { lastBytes } from "../../../../machines/text/cut.ts";

const INTERVAL_MS = 100;
const MAX_BYTES = 4096;
const GAP = "\n[...]\n";

/** Shows a running call to live viewers at a bounded rate. When it prints faster, they get the newest part. */
export class LiveOutput {
  readonly #show: (text: string) => void;
  readonly #decoder = new StringDecoder();
  #pending = "";
  #timer: NodeJS.Timeout | undefined;

  constructor(show: (text: string) => void) {
    this.#show = show;
  }

  add(chunk: Buffer): void {
    this.#pending += this.#decoder.write(chunk.subarray(-2 * MAX_BYTES));
    if (this.#pending.length > 4 * MAX_BYTES) this.#pending = this.#pending.slice(-2 * MAX_BYTES);
    this.#timer ??= setTimeout(() => this.#flush(), INTERVAL_MS);
  }

  /** Drops what is pending, which the result is about to show. */
  stop(): void {
    clearTimeout(this.#timer);
  }

  #flush(): void {
    const text = showNul(this.#pending);
    this.#pending = "";
    this.#timer = undefined;
    if (text) this.#show(Buffer.byteLength(text) > MAX_BYTES ? GAP + lastBytes(text, MAX_BYTES - GAP.length) : text);
  }
}
