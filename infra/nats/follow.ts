import type { ConsumerMessages, JsMsg } from "@nats-io/jetstream";
import { errors } from "@nats-io/transport-node";
import { pause } from "../async/pause.ts";
import type { Store } from "./store.ts";

const READ_AHEAD_BYTES = 4 * 1024 * 1024;
/** The client also reads at most 100 messages ahead, and by itself would ask for them 25 at a time. */
const ASK_AGAIN_AT_MESSAGES = 20;
const HEARTBEAT_MS = 1000;
const REOPEN_DELAY_MS = 100;

export interface Position {
  stream: string;
  /** All subjects when absent. */
  subject?: string;
  afterSeq: number;
}

/** Yields a stream's messages in order and without gaps, through any outage, until the signal aborts. */
export async function* followStream(store: Store, from: Position, signal?: AbortSignal): AsyncGenerator<JsMsg> {
  let { afterSeq } = from;
  while (!signal?.aborted) {
    const consumer = await store.outages.waitOut(() =>
      store.client.consumers.get(from.stream, {
        filter_subjects: from.subject,
        opt_start_seq: afterSeq + 1,
        inactive_threshold: 60_000,
      }),
    );
    const messages = await consumer.consume({
      max_bytes: READ_AHEAD_BYTES,
      threshold_messages: ASK_AGAIN_AT_MESSAGES,
      idle_heartbeat: HEARTBEAT_MS,
      abort_on_missing_resource: true,
    });
    const close = (): void => messages.stop();
    signal?.addEventListener("abort", close);
    if (signal?.aborted) close();
    // After a reconnection the client stops counting heartbeats until it finds its consumer, which may be never.
    const stopListening = store.outages.onReconnect(close);
    void closeWhenSilent(messages);
    try {
      for await (const message of messages) {
        afterSeq = message.seq;
        yield message;
      }
    } catch {
      // The consumer went with its server. The next one starts where this one stopped.
    } finally {
      signal?.removeEventListener("abort", close);
      stopListening();
      close();
      // The server also drops it by itself, once it has been inactive.
      consumer.delete().catch(() => {});
    }
    if (store.connection.isClosed() && !signal?.aborted) throw new errors.ClosedConnectionError();
    await pause(REOPEN_DELAY_MS, signal);
  }
}

/** The client would wait for a consumer on a dead cluster node to come back. A new one is served at once. */
async function closeWhenSilent(messages: ConsumerMessages): Promise<void> {
  for await (const { type } of messages.status()) {
    if (type === "heartbeats_missed" || type === "no_responders" || type === "reset") messages.stop();
  }
}
