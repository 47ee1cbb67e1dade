import type { EntityKind, EntityRef } from "../../schemas/events/entities.ts";
import type { Blobs } from "../nats/blobs.ts";
import { getMessage } from "../nats/read.ts";
import type { Store } from "../nats/store.ts";
import { addressOf } from "./address.ts";
import { bodyOf, type Commit, commitOf, parseMessage } from "./commit.ts";

/** Yields an entity's commits, newest first. The entity must take no commands, which do not name the commit before. */
export async function* readBack<Kind extends EntityKind>(
  { store, blobs }: { store: Store; blobs: Blobs },
  entity: EntityRef<Kind>,
): AsyncGenerator<Commit<Kind>> {
  const { stream, subject } = addressOf(entity, store.partitions);
  let stored = await getMessage(store, stream, { last_by_subj: subject });
  while (stored) {
    const message = parseMessage(stored);
    yield commitOf(entity, stored.seq, await bodyOf(message, blobs));
    stored = message.after ? await getMessage(store, stream, { seq: message.after }) : null;
  }
}
