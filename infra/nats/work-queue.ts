import { AckPolicy, type Consumer, DeliverPolicy, JetStreamApiError, type JsMsg } from "@nats-io/jetstream";
import { nanos } from "@nats-io/transport-node";
import { EVENTS_STREAM, eventSubject, type PublicType } from "../../schemas/events/public.ts";
import { pause } from "../async/pause.ts";
import type { Log } from "../log.ts";
import { CONSUMER_PREFIX, type QueuePosition } from "./lag.ts";
import type { Store } from "./store.ts";

/** An event goes to another process when its holder has been silent for this long. */
export const LEASE_MS = 3000;
const PROGRESS_INTERVAL_MS = 750;
/** Shorter than the lease, so that a frozen process is not handed its own events again. */
const PULL_EXPIRY_MS = 1000;
const PULL_RETRY_MS = 200;
const LEASING = { ack_policy: AckPolicy.Explicit, ack_wait: nanos(LEASE_MS), max_ack_pending: -1, max_deliver: -1 };
const CONSUMER_DIFFERS = 10148;
const CONSUMER_NOT_FOUND = 10014;

/** `done` removes the event. `leave` lets its lease run out, and `retryInMs` has it delivered again later. */
export type Settlement = "done" | "leave" | { retryInMs: number };

export interface QueueHandler {
  /** How many events this process holds at once. It pulls no more, so that other copies get the rest. */
  capacity: number;
  handle(message: JsMsg): Promise<Settlement>;
}

/** Narrows a queue to one workspace's events from a time on. */
export interface QueueScope {
  workspace: string;
  since: string;
}

/** A durable consumer of the public stream, shared by all copies of one service. */
export class WorkQueue {
  readonly #consumer: Consumer;
  readonly #log: Log;
  readonly #held = new Map<number, { message: JsMsg; settled: Promise<void> }>();
  #onRoom: (() => void) | undefined;

  private constructor(consumer: Consumer, log: Log) {
    this.#consumer = consumer;
    this.#log = log;
  }

  static async open(
    store: Store,
    name: string,
    types: readonly PublicType[],
    log: Log,
    scope?: QueueScope,
  ): Promise<WorkQueue> {
    const config = {
      durable_name: CONSUMER_PREFIX + name,
      filter_subjects: types.map((type) => eventSubject(scope?.workspace ?? "*", type)),
      ...(scope && { deliver_policy: DeliverPolicy.StartTime, opt_start_time: scope.since }),
      ...LEASING,
    };
    const { consumers } = store.manager;
    const info = await store.outages.waitOut(() =>
      consumers.add(EVENTS_STREAM, config).catch((error: unknown) => {
        if (!(error instanceof JetStreamApiError && error.code === CONSUMER_DIFFERS)) throw error;
        // Another release made it, for other event types, or a restore did.
        return consumers.update(EVENTS_STREAM, config.durable_name, { filter_subjects: config.filter_subjects });
      }),
    );
    return new WorkQueue(store.client.consumers.getConsumerFromInfo(info), log);
  }

  /** Makes a queue that goes on where one in another store stood. */
  static async resume({ manager }: Store, { service, subjects, doneSeq }: QueuePosition): Promise<void> {
    await manager.consumers.add(EVENTS_STREAM, {
      durable_name: CONSUMER_PREFIX + service,
      filter_subjects: subjects,
      deliver_policy: DeliverPolicy.StartSequence,
      opt_start_seq: doneSeq + 1,
      ...LEASING,
    });
  }

  /** Drops a queue with all that it holds, if it is there. */
  static async remove({ manager, outages }: Store, name: string): Promise<void> {
    await outages
      .waitOut(() => manager.consumers.delete(EVENTS_STREAM, CONSUMER_PREFIX + name))
      .catch((error: unknown) => {
        if (!(error instanceof JetStreamApiError && error.code === CONSUMER_NOT_FOUND)) throw error;
      });
  }

  /** Hands out events until `stopping` aborts, and resolves when the last of them is settled. */
  async serve(handler: QueueHandler, stopping: AbortSignal): Promise<void> {
    const progress = setInterval(() => {
      for (const { message } of this.#held.values()) this.#tell(() => message.working());
    }, PROGRESS_INTERVAL_MS);
    try {
      while (!stopping.aborted) {
        if (this.#held.size < handler.capacity) await this.#pull(handler, stopping);
        else await new Promise<void>((resolve) => (this.#onRoom = resolve));
      }
      await Promise.all([...this.#held.values()].map(({ settled }) => settled));
    } finally {
      clearInterval(progress);
    }
  }

  async #pull(handler: QueueHandler, stopping: AbortSignal): Promise<void> {
    let close = (): void => {};
    try {
      const room = handler.capacity - this.#held.size;
      const messages = await this.#consumer.fetch({ max_messages: room, expires: PULL_EXPIRY_MS });
      close = () => messages.stop();
      stopping.addEventListener("abort", close);
      for await (const message of messages) {
        // After an outage the server sends again what is held here. The first copy's acks still count.
        if (this.#held.has(message.seq) || this.#held.size >= handler.capacity) continue;
        this.#held.set(message.seq, { message, settled: this.#settle(handler, message) });
      }
    } catch (err) {
      this.#log.debug({ err }, "pull failed");
      await pause(PULL_RETRY_MS, stopping);
    } finally {
      stopping.removeEventListener("abort", close);
    }
  }

  async #settle(handler: QueueHandler, message: JsMsg): Promise<void> {
    const settlement = await handler.handle(message).catch((err: unknown): Settlement => {
      this.#log.error({ err, subject: message.subject, seq: message.seq }, "event not handled; it will come again");
      return "leave";
    });
    if (settlement === "done") this.#tell(() => message.ack());
    else if (settlement !== "leave") this.#tell(() => message.nak(settlement.retryInMs));
    this.#held.delete(message.seq);
    this.#onRoom?.();
  }

  /** An ack that cannot be sent costs only a redelivery. */
  #tell(ack: () => void): void {
    try {
      ack();
    } catch (err) {
      this.#log.debug({ err }, "ack not sent");
    }
  }
}
