import type { EntityKind, EntityRef, StoredEvent } from "../../schemas/events/entities.ts";
import { deleteMessages } from "../nats/delete.ts";
import { scanStream } from "../nats/scan.ts";
import type { Store } from "../nats/store.ts";
import { addressOf } from "./address.ts";
import { type Commit, parseData } from "./commit.ts";
import type { Journal } from "./journal.ts";

export type TracedEvent<Kind extends EntityKind> = StoredEvent<Kind> & { correlationId: string };

/**
 * A stored commit cannot be changed, so a history is edited by appending all of it anew, in one commit that takes the
 * place of those before it. Gives that commit's sequence, or 0 when there is no history or `edit` declines.
 */
export async function restate<Kind extends EntityKind>(
  journal: Journal,
  entity: EntityRef<Kind>,
  edit: (history: TracedEvent<Kind>[]) => TracedEvent<Kind>[] | undefined,
): Promise<number> {
  for (;;) {
    let history: TracedEvent<Kind>[] = [];
    let [first, last]: (Commit<Kind> | undefined)[] = [];
    for await (last of journal.read(entity)) {
      const { events, origin, restates } = last;
      first ??= last;
      if (restates) history = [];
      for (const [index, event] of events.entries())
        history.push({ ...event, correlationId: (restates?.[index] ?? origin).correlationId });
    }
    const edited = edit(history);
    if (!first || !last || !edited) return 0;
    const events = edited.map(({ type, at, data }) => ({ type, at, data: parseData(entity.kind, type, data) }));
    const restates = edited.map(({ id, correlationId }) => ({ id, correlationId }));
    const seq = await journal.append(entity, first.origin, events as StoredEvent<Kind>[], last.seq, restates);
    if (seq !== undefined) return seq;
  }
}

/**
 * Deletes the commits whose place the one at `seq` has taken. The newest goes first, so that what a reader meets before
 * that one, also after a crash, is always the true start of the history.
 */
export async function deleteReplaced(store: Store, entity: EntityRef, seq: number): Promise<void> {
  const { stream, subject } = addressOf(entity, store.partitions);
  const seqs: number[] = [];
  for await (const message of scanStream(store, { stream, subject, afterSeq: 0 }, seq - 1)) seqs.push(message.seq);
  await deleteMessages(store, stream, seqs.reverse());
}
