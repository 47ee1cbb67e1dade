import type { MsgRequest, StoredMsg } from "@nats-io/jetstream";
import type { Store } from "./store.ts";

/** Asks the stream's leader, because a replica may be behind, and waits out outages. */
export function getMessage(
  store: Store,
  stream: string,
  query: MsgRequest | { seq: number; next_by_subj: string },
): Promise<StoredMsg | null> {
  return store.outages.waitOut(() => store.manager.streams.getMessage(stream, query));
}

/**
 * Yields a subject's messages up to the last, with one request for each. That suits a few messages: the client's own
 * readers of buckets and objects use a consumer, and stall or stop short when it goes with its server.
 */
export async function* messagesOn(
  store: Store,
  { stream, subject, afterSeq }: { stream: string; subject: string; afterSeq: number },
): AsyncGenerator<StoredMsg> {
  for (let seq = afterSeq; ;) {
    const message = await getMessage(store, stream, { seq: seq + 1, next_by_subj: subject });
    if (!message) return;
    yield message;
    seq = message.seq;
  }
}
