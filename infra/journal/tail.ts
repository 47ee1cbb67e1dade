import type { JsMsg } from "@nats-io/jetstream";
import { inBatches } from "../async/batches.ts";
import type { Log } from "../log.ts";
import type { Blobs } from "../nats/blobs.ts";
import { followStream } from "../nats/follow.ts";
import type { Delivery, Parking } from "../nats/parking.ts";
import { getMessage } from "../nats/read.ts";
import { journalStream, type Store } from "../nats/store.ts";
import { addressOf, entityAt, entityNamed, nameOf } from "./address.ts";
import { bodyOf, type Commit, commitOf, parseMessage } from "./commit.ts";
import type { Journal } from "./journal.ts";

const MAX_BATCH_COMMITS = 1000;
const OWN_IN_A_ROW = 32;
const LULL_MS = 50;

export interface TailRequest {
  /** Whose name an unreadable commit is parked under. */
  service: string;
  partition: number;
  afterSeq: number;
  /** In commits. */
  maxBatch?: number;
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

type Candidate = Pick<Commit, "entity" | "origin"> & { events: { type: string }[] };

interface Surroundings {
  store: Store;
  journal: Journal;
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
  // Readers ask the parking about each commit, and must know of all that was parked before their checkpoint.
  await around.parking.list();
  for (let { afterSeq } = request; !signal.aborted;) {
    for (const read of [readStored, readOwn]) {
      for await (const batch of read(around, { ...request, afterSeq }, signal)) {
        afterSeq = batch.lastSeq;
        yield batch;
      }
    }
  }
}

/** Reads from NATS, until it is clear that this process writes all that comes. */
async function* readStored(around: Surroundings, request: TailRequest, signal: AbortSignal): AsyncGenerator<TailBatch> {
  const { partition, afterSeq, maxBatch = MAX_BATCH_COMMITS } = request;
  const from = { stream: journalStream(partition), afterSeq };
  const own = around.journal.own[partition];
  // The buffer reads ahead, so leaving the loop would otherwise wait for the next commit.
  const reading = new AbortController();
  const stop = (): void => reading.abort();
  signal.addEventListener("abort", stop);
  try {
    if (signal.aborted) return;
    let ownInARow = 0;
    for await (const messages of inBatches(followStream(around.store, from, reading.signal), maxBatch)) {
      const batch: TailBatch = { commits: [], lastSeq: 0, size: messages.length };
      for (const message of messages) {
        const known = own?.at(message.seq);
        ownInARow = known ? ownInARow + 1 : 0;
        const commit = known ?? (await readCommit(around, request, message));
        if (commit && isWanted(request, commit)) batch.commits.push(commit);
        batch.lastSeq = message.seq;
      }
      yield batch;
      if (ownInARow >= OWN_IN_A_ROW) return;
    }
  } finally {
    signal.removeEventListener("abort", stop);
    stop();
  }
}

/** Reads from memory, until a gap in the sequence or a lull says that another process may have written. */
async function* readOwn(
  { journal }: Surroundings,
  request: TailRequest,
  signal: AbortSignal,
): AsyncGenerator<TailBatch> {
  const { partition, maxBatch = MAX_BATCH_COMMITS } = request;
  for (let lastSeq = request.afterSeq; !signal.aborted;) {
    const all = (await journal.own[partition]?.after(lastSeq, maxBatch, LULL_MS)) ?? [];
    if (all.length === 0) return;
    lastSeq += all.length;
    yield { commits: all.filter((commit) => isWanted(request, commit)), lastSeq, size: all.length };
  }
}

function isWanted(request: TailRequest, { entity, origin, events }: Candidate): boolean {
  return events.some(({ type }) => request.wants(entity.kind, type, origin.publishSteps ?? false));
}

async function readCommit(around: Surroundings, request: TailRequest, message: JsMsg): Promise<Commit | undefined> {
  const entity = entityAt(message.subject);
  try {
    const body = await bodyOf(parseMessage(message), around.blobs);
    if (isWanted(request, { entity, origin: body, events: body.events })) return commitOf(entity, message.seq, body);
    // It may have been parked while it could not be read.
    if (!around.parking.isEmpty)
      await around.parking.remove({ service: request.service, entity: nameOf(entity), seq: message.seq });
    return undefined;
  } catch (error) {
    if (around.store.connection.isClosed()) throw error;
    // A purge may have taken the commit and its blob since it was delivered.
    if (!(await getMessage(around.store, journalStream(request.partition), { seq: message.seq }))) return undefined;
    const delivery = { service: request.service, entity: nameOf(entity), seq: message.seq, type: "unreadable commit" };
    await around.parking.park(delivery, error, around.log);
    return undefined;
  }
}

/** What a commit is parked as. */
export function deliveryOf(service: string, { entity, seq, events }: Commit): Delivery {
  return { service, entity: nameOf(entity), seq, type: events[0]?.type ?? "commit" };
}

/** Undefined when the commit has been deleted from its stream since. */
export async function readParkedCommit(
  { store, blobs }: Surroundings,
  { entity, seq }: Delivery,
): Promise<Commit | undefined> {
  const owner = entityNamed(entity);
  const message = await getMessage(store, addressOf(owner, store.partitions).stream, { seq });
  return message ? commitOf(owner, seq, await bodyOf(parseMessage(message), blobs)) : undefined;
}
