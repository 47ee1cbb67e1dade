import type { KV } from "@nats-io/kv";
import { z } from "zod";
import type { Store } from "./store.ts";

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

type Key = Pick<ParkedEvent, "service" | "entity" | "seq">;

function keyOf({ service, entity, seq }: Key): string {
  return `${service}.${entity}.${seq}`;
}

/** Events that a service could not handle, set aside so that they block nothing else. */
export class Parking {
  readonly #store: Store;
  readonly #bucket: KV;

  private constructor(store: Store, bucket: KV) {
    this.#store = store;
    this.#bucket = bucket;
  }

  static async open(store: Store): Promise<Parking> {
    return new Parking(store, await store.bucket("STINT_PARKED"));
  }

  async park(event: ParkedEvent): Promise<void> {
    await this.#store.outages.waitOut(() => this.#bucket.put(keyOf(event), JSON.stringify(event)));
  }

  async remove(event: Key): Promise<void> {
    await this.#store.outages.waitOut(() => this.#bucket.delete(keyOf(event)));
  }

  /** Oldest first. */
  async list(service = "*"): Promise<ParkedEvent[]> {
    return this.#store.outages.waitOut(async () => {
      const parked: ParkedEvent[] = [];
      if ((await this.#bucket.status()).values === 0) return parked;
      for await (const entry of await this.#bucket.history({ key: `${service}.>` })) {
        if (entry.operation === "PUT") parked.push(ParkedEvent.parse(entry.json()));
      }
      return parked.sort((a, b) => a.seq - b.seq);
    });
  }

  /** Asks each service to try its parked events again, in order. Returns how many there are. */
  async requestRetry(): Promise<number> {
    const parked = await this.list();
    for (const event of parked) await this.park({ ...event, retryRequested: true });
    return parked.length;
  }
}
