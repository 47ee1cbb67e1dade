import type { KV } from "@nats-io/kv";
import type { Entity, EntityKind } from "../../schemas/events/entities.ts";
import type { Log } from "../log.ts";
import { deleteSubject } from "../nats/delete.ts";
import type { Store } from "../nats/store.ts";
import type { Folded } from "./folded.ts";

const BUCKET = "STINT_SNAPSHOTS";
const COMMITS_PER_SNAPSHOT = 200;

/** Shortcuts into long journals. Losing one costs only time. */
export class Snapshots {
  readonly #store: Store;
  readonly #bucket: KV;
  readonly #log: Log;

  private constructor(store: Store, bucket: KV, log: Log) {
    this.#store = store;
    this.#bucket = bucket;
    this.#log = log;
  }

  static async open(store: Store, log: Log): Promise<Snapshots> {
    return new Snapshots(store, await store.bucket(BUCKET), log);
  }

  /** The newest snapshot, or the start of the journal. */
  async load<Kind extends EntityKind, State>(entity: Entity<Kind, State>, id: string): Promise<Folded<State>> {
    const key = `${entity.snapshotName}.${id}`;
    const entry = entity.snapshotName && (await this.#store.outages.waitOut(() => this.#bucket.get(key)));
    return entry && entry.operation === "PUT" ? entry.json() : { state: entity.initial, seq: 0, commits: 0 };
  }

  saveIfDue<Kind extends EntityKind, State>(
    entity: Entity<Kind, State>,
    id: string,
    before: Folded<State>,
    after: Folded<State>,
  ): void {
    const generationOf = ({ commits }: Folded<State>): number => Math.floor(commits / COMMITS_PER_SNAPSHOT);
    if (!entity.snapshotName || generationOf(before) === generationOf(after)) return;
    this.#bucket
      .put(`${entity.snapshotName}.${id}`, JSON.stringify(after))
      .catch((err: unknown) => this.#log.debug({ err, id }, "snapshot not saved"));
  }
}

export function deleteSnapshots(store: Store, id: string): Promise<void> {
  return deleteSubject(store, `KV_${BUCKET}`, `$KV.${BUCKET}.*.${id}`);
}
