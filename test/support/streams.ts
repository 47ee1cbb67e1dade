import { unpack } from "../../infra/journal/pack.ts";
import { scanStream } from "../../infra/nats/scan.ts";
import { type Store, streamsOfStint } from "../../infra/nats/store.ts";

/** The streams that hold a text. All partitions of the journal, whose files are compressed, count as one. */
export async function streamsWith(store: Store, text: string): Promise<string[]> {
  const found = new Set<string>();
  for (const stream of await streamsOfStint(store.connection)) {
    const name = stream.replace(/_\d+$/, "");
    for await (const message of scanStream(store, { stream, afterSeq: 0 }))
      if ((name === "STINT_JOURNAL" ? unpack(message.data) : message.string()).includes(text)) found.add(name);
  }
  return [...found];
}
