import type { KV } from "@nats-io/kv";
import { z } from "zod";
import { messageOf } from "../../schemas/errors.ts";
import { Lanes } from "../async/lanes.ts";
import type { Log } from "../log.ts";
import { messagesOn } from "./read.ts";
import type { Store } from "./store.ts";

const BUCKET = "STINT_PARKED";
const KEY_PREFIX = `$KV.${BUCKET}.`;

/** How often a service looks for events that someone wants tried again. */
export const PARKING_CHECK_MS = 1000;

export const ParkedEvent = z.object({
  service: z.string(),
  /** As `<kind>.<id>`. */
  entity: z.string(),
  /** Where the event stands in the stream that the service reads. */
  seq: z.int(),
  type: z.string(),
  error: z.string(),
  parkedAt: z.string(),
  retryRequested: z.boolean().optional(),
});
export type ParkedEvent = z.infer<typeof ParkedEvent>;

/** An event as one service gets it. */
export type Delivery = Pick<ParkedEvent, "service" | "entity" | "seq" | "type">;
type Lane = Pick<Delivery, "service" | "entity">;

/** The entity of a malformed event may hold anything, and a key may not. */
function laneOf({ service, entity }: Lane): string {
  return `${service}.${entity.slice(0, 200).replace(/[^\w-]/g, "_")}`;
}

/** Events that a service could not handle, set aside with their entity's later ones so that they block nothing else. */
export class Parking {
  readonly #store: Store;
  readonly #bucket: KV;
  /** A copy of the bucket as of `#revision`, by lane and sequence, so that asking about a healthy entity is free. */
  readonly #lanes = new Map<string, Map<number, ParkedEvent>>();
  readonly #reads = new Lanes();
  #revision = 0;

  private constructor(store: Store, bucket: KV) {
    this.#store = store;
    this.#bucket = bucket;
  }

  static async open(store: Store): Promise<Parking> {
    return new Parking(store, await store.bucket(BUCKET));
  }

  /** As this process last saw it. */
  get isEmpty(): boolean {
    return this.#lanes.size === 0;
  }

  /** Whether the entity had parked events when this process last looked. */
  holds(lane: Lane): boolean {
    return !this.isEmpty && this.#lanes.has(laneOf(lane));
  }

  /** Parks the event if an earlier one of its entity is parked, and says whether it did. */
  async parkIfBehind(event: Delivery, log: Log): Promise<boolean> {
    if (!this.holds(event)) return false;
    await this.#catchUp();
    for (const seq of this.#lanes.get(laneOf(event))?.keys() ?? []) {
      if (seq >= event.seq) continue;
      await this.park(event, "An earlier event of this entity is parked.", log);
      return true;
    }
    return false;
  }

  async park({ service, entity, seq, type }: Delivery, cause: unknown, log: Log): Promise<void> {
    const event = { service, entity, seq, type, error: messageOf(cause).slice(0, 2000) };
    log.error(event, "event parked; see stint doctor");
    await this.#put({ ...event, parkedAt: new Date().toISOString() });
    await this.#catchUp();
  }

  /** Free for an event that this process does not know to be parked. */
  async remove(event: Omit<Delivery, "type">): Promise<void> {
    if (!this.holds(event) || !this.#lanes.get(laneOf(event))?.has(event.seq)) return;
    await this.#store.outages.waitOut(() => this.#bucket.delete(`${laneOf(event)}.${event.seq}`));
    await this.#catchUp();
  }

  /** Oldest first. */
  async list(service?: string): Promise<ParkedEvent[]> {
    await this.#catchUp();
    return [...this.#lanes.values()]
      .flatMap((lane) => [...lane.values()])
      .filter((event) => service === undefined || event.service === service)
      .sort((a, b) => a.seq - b.seq);
  }

  /** What a service has been asked to try again, oldest first. Parking or removing an event answers the request. */
  async retriesFor(service: string): Promise<ParkedEvent[]> {
    return (await this.list(service)).filter(({ retryRequested }) => retryRequested);
  }

  /** Asks each service to try its parked events again, in order. Returns how many there are. */
  async requestRetry(): Promise<number> {
    const parked = await this.list();
    for (const event of parked) await this.#put({ ...event, retryRequested: true });
    return parked.length;
  }

  async #put(event: ParkedEvent): Promise<void> {
    await this.#store.outages.waitOut(() => this.#bucket.put(`${laneOf(event)}.${event.seq}`, JSON.stringify(event)));
  }

  #catchUp(): Promise<void> {
    return this.#reads.run("", async () => {
      const from = { stream: `KV_${BUCKET}`, subject: `${KEY_PREFIX}>`, afterSeq: this.#revision };
      for await (const change of messagesOn(this.#store, from)) {
        const cut = change.subject.lastIndexOf(".");
        const [name, seq] = [change.subject.slice(KEY_PREFIX.length, cut), Number(change.subject.slice(cut + 1))];
        const lane = this.#lanes.get(name) ?? new Map<number, ParkedEvent>();
        // A deletion is a message without a body.
        if (change.data.length > 0) lane.set(seq, ParkedEvent.parse(change.json()));
        else lane.delete(seq);
        if (lane.size > 0) this.#lanes.set(name, lane);
        else this.#lanes.delete(name);
        this.#revision = change.seq;
      }
    });
  }
}
