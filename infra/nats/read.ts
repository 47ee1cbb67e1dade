import { JetStreamApiCodes, JetStreamApiError, type MsgRequest } from "@nats-io/jetstream";
import type { Store } from "./store.ts";

interface EncodedMessage {
  subject: string;
  seq: number;
  time: string;
  data?: string;
}

export class StoredMessage {
  readonly subject: string;
  readonly seq: number;
  /** When it was stored. */
  readonly time: string;
  readonly #base64: string;

  constructor({ subject, seq, time, data = "" }: EncodedMessage) {
    this.subject = subject;
    this.seq = seq;
    this.time = time;
    this.#base64 = data;
  }

  get data(): Buffer {
    return Buffer.from(this.#base64, "base64");
  }

  json<Value>(): Value {
    return JSON.parse(this.data.toString()) as Value;
  }
}

/** Asks the stream's leader, because a replica may be behind, and waits out outages. */
export function getMessage(
  { outages, requests }: Store,
  stream: string,
  query: MsgRequest | { seq: number; next_by_subj: string },
): Promise<StoredMessage | null> {
  return outages.waitOut(async () => {
    const subject = `$JS.API.STREAM.MSG.GET.${stream}`;
    const reply = await requests.send<{ message: EncodedMessage }>(subject, JSON.stringify(query));
    if (!reply.error) return new StoredMessage(reply.message);
    if (reply.error.err_code === JetStreamApiCodes.NoMessageFound) return null;
    throw new JetStreamApiError(reply.error);
  });
}

/**
 * Yields a subject's messages up to the last, with one request for each. That suits a few messages: the client's own
 * readers of buckets and objects use a consumer, and stall or stop short when it goes with its server.
 */
export async function* messagesOn(
  store: Store,
  { stream, subject, afterSeq }: { stream: string; subject: string; afterSeq: number },
): AsyncGenerator<StoredMessage> {
  for (let seq = afterSeq; ;) {
    const message = await getMessage(store, stream, { seq: seq + 1, next_by_subj: subject });
    if (!message) return;
    yield message;
    seq = message.seq;
  }
}
