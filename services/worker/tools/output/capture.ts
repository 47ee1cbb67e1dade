import { isAscii } from "node:buffer";
import { StringDecoder } from "node:string_decoder";
import { type TextEnds, countChars, isContinuationByte } from "../../../../machines/text/cut.ts";
import type { CallContext } from "../tool.ts";
import { LiveOutput } from "./live-output.ts";
import { Redactor } from "./redact.ts";
import { SpillFile, withRoom } from "./spill-file.ts";

/** Kept from each end of a long output: far more than is shown, since reducing it may leave little. */
const MIN_WINDOW_BYTES = 512 * 1024;
const MAX_BYTES_PER_CHAR = 4;

export interface Captured {
  /** All of the output, or its ends when it was too long to hold. */
  text: string | TextEnds;
  bytes: number;
  /** Puts all of it in a file. It must be called when `text` is not all of it. */
  save(): Promise<SpillFile>;
}

/** Collects one call's output, redacted and in bounded memory. It touches the disk only when that runs out. */
export class Capture {
  readonly #context: CallContext;
  readonly #redactor: Redactor;
  readonly #windowBytes: number;
  /** The first window and then the newest bytes. What lay between them is only in the file. */
  #kept: Buffer = Buffer.alloc(0);
  #length = 0;
  #droppedBytes = 0;
  #droppedChars = 0;
  #file: SpillFile | undefined;
  #live: LiveOutput | undefined;
  #finished = false;

  constructor(context: CallContext) {
    this.#context = context;
    this.#redactor = new Redactor(context.secrets);
    this.#windowBytes = Math.max(MIN_WINDOW_BYTES, context.settings.max_process_chars * MAX_BYTES_PER_CHAR);
  }

  print(output: string | Buffer): Promise<void> | undefined {
    if (this.#finished) return undefined;
    const bytes = this.#redactor.push(typeof output === "string" ? Buffer.from(output) : output);
    (this.#live ??= new LiveOutput(this.#context.onOutput)).add(bytes);
    return this.#add(bytes);
  }

  /** Adds the last of the output. Whatever is printed later is ignored. */
  finish(last = ""): Captured {
    this.#finished = true;
    this.#live?.stop();
    void this.#add(this.#redactor.end(Buffer.from(last)));
    const save = async (): Promise<SpillFile> => {
      const file = this.#spill();
      await file.close();
      return file;
    };
    return { text: this.#text(), bytes: this.#length + this.#droppedBytes, save };
  }

  #add(bytes: Buffer): Promise<void> | undefined {
    const window = this.#windowBytes;
    const overflows = this.#length + bytes.length > 3 * window;
    const ready = (overflows ? this.#spill() : this.#file)?.write(bytes);
    this.#kept = withRoom(this.#kept, this.#length, bytes.length);
    this.#length += bytes.copy(this.#kept, this.#length);
    if (overflows) {
      const middle = this.#kept.subarray(window, this.#length - window);
      this.#droppedBytes += middle.length;
      this.#droppedChars += countUtf8Chars(middle);
      this.#kept.copyWithin(window, this.#length - window, this.#length);
      this.#length = 2 * window;
    }
    return ready;
  }

  #spill(): SpillFile {
    if (!this.#file) {
      this.#file = new SpillFile(this.#context.scratchDir);
      void this.#file.write(this.#kept.subarray(0, this.#length));
    }
    return this.#file;
  }

  #text(): Captured["text"] {
    if (this.#droppedBytes === 0) return this.#kept.toString("utf8", 0, this.#length);
    // The decoder holds back the half character at the end of the head, and the loop skips the one in the tail.
    const head = new StringDecoder().write(this.#kept.subarray(0, this.#windowBytes));
    let tailStart = this.#windowBytes;
    while (tailStart < this.#length && isContinuationByte(this.#kept[tailStart])) tailStart++;
    const tail = this.#kept.toString("utf8", tailStart, this.#length);
    const keptChars = countUtf8Chars(this.#kept.subarray(0, this.#length));
    return { head, tail, totalChars: Math.max(keptChars + this.#droppedChars, countChars(head) + countChars(tail)) };
  }
}

function countUtf8Chars(bytes: Buffer): number {
  let count = bytes.length;
  if (isAscii(bytes)) return count;
  for (let index = 0; index < bytes.length; index++) if (isContinuationByte(bytes[index])) count--;
  return count;
}
