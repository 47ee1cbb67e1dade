import { JetStreamApiError, JetStreamError } from "@nats-io/jetstream";
import { errors, type NatsConnection } from "@nats-io/transport-node";
import { messageOf } from "../../schemas/errors.ts";
import { pause } from "../async/pause.ts";
import type { Log } from "../log.ts";

const WRONG_LAST_SEQUENCE = new Set([10071, 10164]);
/** Account limit exceeded, insufficient resources, insufficient storage, and a write that the store refused. */
const STORE_FULL = new Set([10002, 10023, 10047, 10077]);
const TOO_MANY_REQUESTS = 429;
const RETRY_DELAY_MS = 200;

export function isConflict(error: unknown): boolean {
  return error instanceof JetStreamApiError && WRONG_LAST_SEQUENCE.has(error.code);
}

export function isStoreFull(error: unknown): boolean {
  return error instanceof JetStreamApiError && STORE_FULL.has(error.code);
}

/** True for failures that say nothing about the request, only about the server. */
export function isNatsOutage(error: unknown): boolean {
  if (error instanceof JetStreamApiError)
    return isStoreFull(error) || error.status >= 500 || error.status === TOO_MANY_REQUESTS;
  return (
    error instanceof errors.TimeoutError ||
    error instanceof errors.RequestError ||
    error instanceof errors.NoRespondersError ||
    error instanceof errors.ConnectionError ||
    error instanceof JetStreamError ||
    // The client reports a stream without a leader as JetStream being off, with the missing responder as the cause.
    (error instanceof Error && isNatsOutage(error.cause))
  );
}

export function describeOutage(error: unknown): string {
  return isStoreFull(error)
    ? `The NATS store is full (${messageOf(error)}). Work is paused, and goes on when there is room again.`
    : `NATS does not answer (${messageOf(error)}). Work is paused, and goes on when it is back.`;
}

export interface Outage {
  since: string;
  storeFull: boolean;
  reason: string;
}

/** Waits out a NATS server that is away or full, and knows why work is held up. */
export class Outages {
  readonly #connection: NatsConnection;
  readonly #log: Log;
  readonly #reconnectListeners = new Set<() => void>();
  #waiting = 0;
  #current: Outage | undefined;

  constructor(connection: NatsConnection, log: Log) {
    this.#connection = connection;
    this.#log = log;
    void this.#watchConnection();
  }

  get current(): Outage | undefined {
    return this.#current;
  }

  /** Returns the function that stops listening. */
  onReconnect(listener: () => void): () => void {
    this.#reconnectListeners.add(listener);
    return () => this.#reconnectListeners.delete(listener);
  }

  /** Repeats the request until the server answers it. It must therefore be safe to repeat. */
  async waitOut<Result>(request: () => Promise<Result>): Promise<Result> {
    let held = false;
    try {
      for (;;) {
        try {
          return await request();
        } catch (error) {
          if (!isNatsOutage(error) || this.#connection.isClosed()) throw error;
          if (!held) this.#waiting++;
          held = true;
          this.#note(error);
          await pause(RETRY_DELAY_MS);
        }
      }
    } finally {
      if (held && --this.#waiting === 0) this.#clear();
    }
  }

  async #watchConnection(): Promise<void> {
    for await (const { type } of this.#connection.status()) {
      if (type === "reconnect") for (const listener of this.#reconnectListeners) listener();
    }
  }

  #note(error: unknown): void {
    const storeFull = isStoreFull(error);
    if (this.#current && (this.#current.storeFull || !storeFull)) return;
    const reason = describeOutage(error);
    this.#current = { since: new Date().toISOString(), storeFull, reason };
    this.#log.warn(reason);
  }

  #clear(): void {
    this.#current = undefined;
    if (!this.#connection.isClosed()) this.#log.info("NATS takes requests again");
  }
}
