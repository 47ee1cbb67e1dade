import type { JsMsg } from "@nats-io/jetstream";
import { followStream, type Position } from "./follow.ts";
import { getMessage } from "./read.ts";
import type { Store } from "./store.ts";

const RECHECK_MS = 1000;

/** Yields many stored messages in order, up to `lastSeq` or else the present end. Any may be deleted meanwhile. */
export async function* scanStream(store: Store, from: Position, lastSeq?: number): AsyncGenerator<JsMsg> {
  const { stream, subject = ">" } = from;
  const end = lastSeq ?? (await lastSeqOf(store, stream));
  let { afterSeq } = from;
  const hasMore = async (): Promise<boolean> =>
    ((await getMessage(store, stream, { seq: afterSeq + 1, next_by_subj: subject }))?.seq ?? Infinity) <= end;
  if (!(await hasMore())) return;

  const done = new AbortController();
  const stop = (): void => done.abort();
  const recheck = setInterval(() => void hasMore().then((isTrue) => isTrue || stop(), stop), RECHECK_MS);
  try {
    for await (const message of followStream(store, from, done.signal)) {
      if (message.seq > end) return;
      yield message;
      afterSeq = message.seq;
      if (afterSeq === end || (message.info.pending === 0 && !(await hasMore()))) return;
    }
    if (await hasMore()) throw new Error(`The reading of ${stream} was cut short.`);
  } finally {
    clearInterval(recheck);
  }
}

export async function lastSeqOf({ outages, manager }: Store, stream: string): Promise<number> {
  return (await outages.waitOut(() => manager.streams.info(stream))).state.last_seq;
}
