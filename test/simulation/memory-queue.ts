import type { Settlement } from "../../infra/nats/work-queue.ts";
import type { CloudEvent } from "../../schemas/events/public.ts";
import type { Host, Move, Scheduler } from "./scheduler.ts";

/** One copy of a service. */
export interface Consumer {
  host: Host;
  handle(event: CloudEvent): Promise<Settlement>;
}

interface Item {
  event: CloudEvent;
  holders: Set<Host>;
  dueAt: number;
}

/** A durable consumer at its worst: any order, and an ack from anyone removes the item. */
export class MemoryQueue {
  consumers: Consumer[] = [];
  readonly items = new Set<Item>();
  readonly failures: unknown[] = [];
  readonly #types: string[];
  readonly #history: CloudEvent[] = [];
  readonly #scheduler: Scheduler;

  constructor(scheduler: Scheduler, types: string[]) {
    this.#scheduler = scheduler;
    this.#types = types;
  }

  publish(event: CloudEvent) {
    if (!this.#types.includes(event.type)) return;
    this.#history.push(event);
    this.items.add({ event, holders: new Set(), dueAt: 0 });
  }

  /** Publishes an earlier event once more, as a relay does that crashed before its checkpoint. */
  repeat() {
    if (this.#history.length > 0) this.publish(this.#scheduler.random.pick(this.#history));
  }

  /** Hands out an item that may still be held, as NATS does after an outage. */
  redeliver() {
    const moves = this.#deliveries([...this.items]);
    if (moves.length > 0) this.#scheduler.random.pick(moves)();
  }

  moves(): Move[] {
    const isFree = ({ holders, dueAt }: Item) =>
      dueAt <= Date.now() && ![...holders].some((host) => this.#scheduler.isResponsive(host));
    return this.#deliveries([...this.items].filter(isFree));
  }

  #deliveries(items: Item[]): Move[] {
    const ready = this.consumers.filter(({ host }) => this.#scheduler.isResponsive(host));
    return items.flatMap((item) =>
      ready.filter(({ host }) => !item.holders.has(host)).map((consumer) => () => void this.#deliver(item, consumer)),
    );
  }

  async #deliver(item: Item, consumer: Consumer) {
    item.holders.add(consumer.host);
    const settlement = await consumer.handle(item.event).catch((error: unknown): Settlement => {
      this.failures.push(error);
      return "done";
    });
    await this.#scheduler.turn(consumer.host);
    item.holders.delete(consumer.host);
    if (settlement === "done") this.items.delete(item);
    else if (settlement !== "leave") item.dueAt = Date.now() + settlement.retryInMs;
  }
}
