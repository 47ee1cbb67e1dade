import { type ApiError, JetStreamApiError } from "@nats-io/jetstream";
import { createInbox, errors, type Msg, type MsgHdrs, type NatsConnection } from "@nats-io/transport-node";

const SWEEP_MS = 250;
const NO_RESPONDERS = 503;

export type ApiReply<Body> = { error: ApiError } | (Body & { error?: undefined });

interface Pending {
  subject: string;
  sweepsLeft: number;
  resolve(reply: unknown): void;
  reject(error: Error): void;
}

/**
 * Requests to JetStream on the hot path. The client's own `request` starts a timer and captures a stack trace for
 * each one, which costs more than the rest of a commit. Here one timer serves them all.
 */
export class Requests {
  readonly #connection: NatsConnection;
  readonly #inbox = `${createInbox()}.`;
  readonly #pending = new Map<number, Pending>();
  readonly #sweeps: number;
  #count = 0;

  constructor(connection: NatsConnection, timeoutMs: number) {
    this.#connection = connection;
    this.#sweeps = timeoutMs / SWEEP_MS;
    connection.subscribe(`${this.#inbox}*`, {
      callback: (error, reply) => {
        if (!error) this.#settle(reply);
      },
    });
    const sweeper = setInterval(() => this.#sweep(), SWEEP_MS);
    void connection.closed().then(() => {
      clearInterval(sweeper);
      for (const pending of this.#pending.values()) pending.reject(new errors.ClosedConnectionError());
    });
  }

  /** Makes one attempt. A refusal is a value, since some are too common to pay for an error. */
  send<Body>(subject: string, data: Uint8Array | string, headers?: MsgHdrs): Promise<ApiReply<Body>> {
    return new Promise((resolve, reject) => {
      const number = ++this.#count;
      this.#connection.publish(subject, data, { reply: this.#inbox + number, headers });
      this.#pending.set(number, { subject, sweepsLeft: this.#sweeps, resolve, reject });
    });
  }

  /** Stores a message in its stream, and gives its sequence. */
  async publish(subject: string, data: Uint8Array | string, headers?: MsgHdrs): Promise<number> {
    const reply = await this.send<{ seq: number }>(subject, data, headers);
    if (reply.error) throw new JetStreamApiError(reply.error);
    return reply.seq;
  }

  #settle(reply: Msg): void {
    const number = Number(reply.subject.slice(this.#inbox.length));
    const pending = this.#pending.get(number);
    this.#pending.delete(number);
    if (!pending) return;
    if (reply.data.length > 0) pending.resolve(reply.json());
    else
      pending.reject(
        reply.headers?.code === NO_RESPONDERS
          ? new errors.NoRespondersError(pending.subject)
          : new errors.RequestError("empty reply"),
      );
  }

  #sweep(): void {
    for (const [number, pending] of this.#pending) {
      if (pending.sweepsLeft-- > 0) continue;
      this.#pending.delete(number);
      pending.reject(new errors.TimeoutError());
    }
  }
}
