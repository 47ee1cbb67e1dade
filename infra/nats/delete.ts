import { JetStreamApiError } from "@nats-io/jetstream";
import { messagesOn } from "./read.ts";
import type { Store } from "./store.ts";

const IS_GONE = /no message found|message not found|sequence \d+ not found/i;

/** One by one and without overwriting: the way that has held through kills of NATS 2.10 and 2.15. */
export async function deleteMessages(
  { manager, outages }: Pick<Store, "manager" | "outages">,
  stream: string,
  seqs: Iterable<number>,
): Promise<void> {
  for (const seq of seqs) {
    await outages.waitOut(() =>
      manager.streams.deleteMessage(stream, seq, false).catch((error: unknown) => {
        if (!(error instanceof JetStreamApiError && IS_GONE.test(error.message))) throw error;
      }),
    );
  }
}

/** For a subject with few messages. */
export async function deleteSubject(store: Store, stream: string, subject: string): Promise<void> {
  for await (const { seq } of messagesOn(store, { stream, subject, afterSeq: 0 }))
    await deleteMessages(store, stream, [seq]);
}
