import type { KV } from "@nats-io/kv";
import { pause } from "../async/pause.ts";
import { isConflict } from "./outages.ts";
import type { Store } from "./store.ts";

const CONFLICT_DELAY_MS = 10;

/** How far readers of the journal have come, for those that keep no database of their own. */
export class Checkpoints {
  readonly #store: Store;
  readonly #bucket: KV;

  private constructor(store: Store, bucket: KV) {
    this.#store = store;
    this.#bucket = bucket;
  }

  static async open(store: Store): Promise<Checkpoints> {
    return new Checkpoints(store, await store.bucket("STINT_CHECKPOINTS"));
  }

  async get(reader: string, partition: number): Promise<number> {
    const entry = await this.#store.outages.waitOut(() => this.#bucket.get(`${reader}.${partition}`));
    return entry?.json<number>() ?? 0;
  }

  /** Never moves back, so a slow copy of the reader does not undo a quick one's progress. Gives where it was. */
  async advance(reader: string, partition: number, seq: number): Promise<number> {
    const key = `${reader}.${partition}`;
    for (;;) {
      try {
        return await this.#store.outages.waitOut(async () => {
          const entry = await this.#bucket.get(key);
          const before = entry?.json<number>() ?? 0;
          if (before < seq) await this.#bucket.put(key, String(seq), { previousSeq: entry?.revision ?? 0 });
          return before;
        });
      } catch (error) {
        if (!isConflict(error)) throw error;
        await pause(CONFLICT_DELAY_MS);
      }
    }
  }
}
