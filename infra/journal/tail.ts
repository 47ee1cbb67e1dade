import type { JsMsg } from "@nats-io/jetstream";
import { messageOf } from "../../schemas/errors.ts";
import { inBatches } from "../async/batches.ts";
import type { Log } from "../log.ts";
import type { Blobs } from "../nats/blobs.ts";
import { followStream } from "../nats/follow.ts";
import type { Parking } from "../nats/parking.ts";
import { journalStream, type Store } from "../nats/store.ts";
import { entityAt, nameOf } from "./address.ts";
import { bodyOf, type Commit, commitOf, parseMessage } from "./commit.ts";

export const MAX_BATCH_COMMITS = 1000;

export interface TailRequest {
  /** Whose name an unreadable commit is parked under. */
  service: string;
  partition: number;
  afterSeq: number;
  /** Spares the checking of commits in which the reader would find nothing. */
  wants(kind: string, type: string, publishSteps: boolean): boolean;
}

export interface TailBatch {
  commits: Commit[];
  /** The last sequence that was read, wanted or not. */
  lastSeq: number;
  /** How many commits were read, wanted or not. */
  size: number;
}

interface Surroundings {
  store: Store;
  blobs: Blobs;
  parking: Parking;
  log: Log;
}

/**
 * Reads one partition in order, from the reader's own checkpoint, until the signal aborts.
 * A durable consumer would not do: after a crash it delivers out of order.
 */
export async function* tailJournal(
  around: Surroundings,
  request: TailRequest,
  signal: AbortSignal,
): AsyncGenerator<TailBatch> {
  const from = { stream: journalStream(request.partition), afterSeq: request.afterSeq };
  // The buffer reads ahead, so leaving the loop would otherwise wait for the next commit.
  const reading = new AbortController();
  const stop = (): void => reading.abort();
  signal.addEventListener("abort", stop);
  try {
    if (signal.aborted) return;
    for await (const messages of inBatches(followStream(around.store, from, reading.signal), MAX_BATCH_COMMITS)) {
      const batch: TailBatch = { commits: [], lastSeq: 0, size: messages.length };
      for (const message of messages) {
        const commit = await readCommit(around, request, message);
        if (commit) batch.commits.push(commit);
        batch.lastSeq = message.seq;
      }
      yield batch;
    }
  } finally {
    signal.removeEventListener("abort", stop);
    stop();
  }
}

async function readCommit(around: Surroundings, request: TailRequest, message: JsMsg): Promise<Commit | undefined> {
  const entity = entityAt(message.subject);
  try {
    const body = await bodyOf(parseMessage(message), around.blobs);
    const wanted = body.events.some(({ type }) => request.wants(entity.kind, type, body.publishSteps ?? false));
    return wanted ? commitOf(entity, message.seq, body) : undefined;
  } catch (error) {
    if (around.store.connection.isClosed()) throw error;
    const parked = { service: request.service, entity: nameOf(entity), seq: message.seq, type: "unreadable commit" };
    around.log.error({ ...parked, err: error }, "commit passed over; see stint doctor");
    await around.parking.park({ ...parked, error: messageOf(error), parkedAt: new Date().toISOString() });
    return undefined;
  }
}
