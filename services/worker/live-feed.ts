import type { NatsConnection } from "@nats-io/transport-node";
import { type LiveDelta, liveSubject } from "../../schemas/live.ts";

const GATHER_MS = 50;
const MAX_PIECE_CHARS = 16_000;

/** Sends output to live viewers as it is made, a few tokens at a time. Nothing depends on its arrival. */
export class LiveFeed {
  readonly #connection: NatsConnection;
  readonly #subject: string;
  #gathered: LiveDelta | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(connection: NatsConnection, runId: string) {
    this.#connection = connection;
    this.#subject = liveSubject(runId);
  }

  /** Pieces of one step that have the same type are joined. */
  add(delta: LiveDelta): void {
    if (this.#gathered?.type !== delta.type) this.#send();
    this.#gathered = { ...delta, text: (this.#gathered?.text ?? "") + delta.text };
    this.#timer ??= setTimeout(() => this.#send(), GATHER_MS);
  }

  /** Drops what is not yet sent, since the finished segment is about to replace it. */
  endStep(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#gathered = undefined;
  }

  #send(): void {
    const delta = this.#gathered;
    this.endStep();
    if (!delta || this.#connection.isClosed()) return;
    this.#connection.publish(this.#subject, JSON.stringify({ ...delta, text: delta.text.slice(-MAX_PIECE_CHARS) }));
  }
}
