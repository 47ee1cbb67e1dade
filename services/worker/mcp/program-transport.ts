import { type JSONRPCMessage, ReadBuffer, serializeMessage, type Transport } from "@modelcontextprotocol/client";
import { finishesWithin } from "../../../infra/async/pause.ts";
import type { Command, ProcessScope } from "../../../infra/processes/scope.ts";
import { lastChars } from "../../../machines/text/cut.ts";
import { Redactor } from "../tools/output/redact.ts";

const KEPT_ERROR_CHARS = 400;
const LAST_WORDS_MS = 200;

type Program = Awaited<ReturnType<ProcessScope["startProgram"]>>;

/** MCP over standard input and output. The library's own transport would start the program outside the run's sandbox and scope. */
export class ProgramTransport implements Transport {
  onclose?: () => void;
  onmessage?: (message: JSONRPCMessage) => void;
  /** Why the program is gone, once it is. */
  ending: string | undefined;
  readonly #program: Program;
  readonly #buffer: ReadBuffer;
  readonly #redactor: Redactor;
  readonly #maxBytes: number;
  #errors = "";

  private constructor(program: Program, secrets: readonly string[], maxBytes: number) {
    this.#program = program;
    this.#redactor = new Redactor(secrets);
    this.#buffer = new ReadBuffer({ maxBufferSize: maxBytes });
    this.#maxBytes = maxBytes;
  }

  static async open(
    scope: ProcessScope,
    command: Command,
    secrets: readonly string[],
    maxBytes: number,
  ): Promise<ProgramTransport> {
    return new ProgramTransport(await scope.startProgram(command), secrets, maxBytes);
  }

  async start(): Promise<void> {
    const { stdout, stderr, exited } = this.#program;
    stdout.on("data", (chunk: Buffer) => this.#read(chunk));
    stderr.on("data", (chunk: Buffer) => this.#keep(this.#redactor.push(chunk)));
    const drained = Promise.all([stdout, stderr].map((stream) => new Promise((done) => stream.once("close", done))));
    void exited.then(async (code) => {
      // A process that it left behind may hold the pipes open.
      await finishesWithin(LAST_WORDS_MS, drained);
      this.#keep(this.#redactor.end());
      this.ending ??= `It exited with code ${code}. ${this.#errors.replace(/\s+/g, " ")}`.trim();
      this.onclose?.();
    });
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.#program.stdin.write(serializeMessage(message));
  }

  async close(): Promise<void> {
    this.#program.stdin.end();
    await this.#program.end();
  }

  #keep(bytes: Buffer): void {
    this.#errors = lastChars(this.#errors + bytes.toString(), KEPT_ERROR_CHARS);
  }

  #read(chunk: Buffer): void {
    if (this.ending) return;
    try {
      this.#buffer.append(chunk);
    } catch {
      this.ending = `It sent a message of more than ${this.#maxBytes} bytes.`;
      this.onclose?.();
      return;
    }
    for (;;) {
      try {
        const message = this.#buffer.readMessage();
        if (!message) return;
        this.onmessage?.(message);
      } catch {
        // A line of JSON that is no message, as from a logger. It is consumed, so reading goes on.
      }
    }
  }
}
