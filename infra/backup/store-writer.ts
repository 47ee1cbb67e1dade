import type { KV } from "@nats-io/kv";
import { CommitBody } from "../../schemas/commit.ts";
import { EVENTS_STREAM } from "../../schemas/events/public.ts";
import { addressOf, entityAt, entityNamed } from "../journal/address.ts";
import { encodeCommit } from "../journal/commit.ts";
import { silentLog } from "../log.ts";
import { Blobs } from "../nats/blobs.ts";
import { Checkpoints } from "../nats/checkpoints.ts";
import { Parking } from "../nats/parking.ts";
import { journalStream, type Store } from "../nats/store.ts";
import { WorkQueue } from "../nats/work-queue.ts";
import type { ReadEntry } from "./archive.ts";
import type { Relocate } from "./relocate.ts";
import { Renumbering } from "./renumbering.ts";

/** Few enough that a server which syncs each write answers the last of them in time. */
const IN_FLIGHT = 16;

type StoreEntry = Extract<
  ReadEntry,
  { record: "secret" | "commit" | "event" | "blob" | "checkpoint" | "queue" | "parked" }
>;

interface Parts {
  store: Store;
  blobs: Blobs;
  checkpoints: Checkpoints;
  parking: Parking;
  secrets: KV;
  relocate: Relocate;
}

/** Writes an archive's records into an empty store. */
export class StoreWriter {
  readonly #parts: Parts;
  readonly #numbers = new Map<string, Renumbering>();
  readonly #inFlight: Promise<void>[] = [];

  private constructor(parts: Parts) {
    this.#parts = parts;
  }

  static async open(store: Store, relocate: Relocate): Promise<StoreWriter> {
    const [blobs, checkpoints, parking, secrets] = await Promise.all([
      Blobs.open(store),
      Checkpoints.open(store),
      Parking.open(store),
      store.bucket("STINT_SECRETS"),
    ]);
    return new StoreWriter({ store, blobs, checkpoints, parking, secrets, relocate });
  }

  async write(entry: StoreEntry): Promise<unknown> {
    const { store, blobs, checkpoints, parking, secrets, relocate } = this.#parts;
    switch (entry.record) {
      case "secret":
        return secrets.put(entry.name, entry.body);
      case "blob":
        return blobs.put(entry.name.slice(0, entry.name.lastIndexOf("/")), entry.body);
      case "commit":
        return this.#publish(journalStream(entry.partition), entry, await this.#commitMessage(entry));
      case "event": {
        const event = jsonIn(entry.body);
        return this.#publish(EVENTS_STREAM, entry, event ? JSON.stringify(relocate(event)) : entry.body);
      }
      case "checkpoint": {
        const seq = this.#numbersOf(journalStream(entry.partition)).of(entry.seq);
        return checkpoints.advance(entry.reader, entry.partition, seq);
      }
      case "queue":
        return WorkQueue.resume(store, { ...entry, doneSeq: this.#numbersOf(EVENTS_STREAM).of(entry.doneSeq) });
      case "parked": {
        const { service, entity, seq, error } = entry.event;
        const stream = service === "relay" ? addressOf(entityNamed(entity), store.partitions).stream : EVENTS_STREAM;
        return parking.park({ ...entry.event, seq: this.#numbersOf(stream).of(seq) }, error, silentLog);
      }
    }
  }

  async finish(): Promise<void> {
    await Promise.all(this.#inFlight.splice(0));
  }

  /** One that cannot be read goes back as it was. */
  async #commitMessage({ partition, subject, body }: Extract<StoreEntry, { record: "commit" }>): Promise<Uint8Array> {
    const { data: commit } = CommitBody.loose().safeParse(jsonIn(body));
    if (!commit) return body;
    const after = commit.after && this.#numbersOf(journalStream(partition)).of(commit.after);
    return (await encodeCommit(entityAt(subject), { ...this.#parts.relocate(commit), after }, this.#parts.blobs)).bytes;
  }

  /** Nothing is tried twice: a message in the wrong place fails the whole restore. */
  async #publish(
    stream: string,
    { seq, subject }: { seq: number; subject: string },
    data: Uint8Array | string,
  ): Promise<void> {
    const expected = this.#numbersOf(stream).add(seq);
    const stored = this.#parts.store.requests.publish(subject, data).then((actual) => {
      if (actual !== expected) throw new Error(`something else writes to ${stream}`);
    });
    // Its failure counts when its turn comes.
    stored.catch(() => {});
    if (this.#inFlight.push(stored) > IN_FLIGHT) await this.#inFlight.shift();
  }

  #numbersOf(stream: string): Renumbering {
    return this.#numbers.getOrInsertComputed(stream, () => new Renumbering());
  }
}

function jsonIn(body: Buffer): unknown {
  try {
    return JSON.parse(body.toString());
  } catch {
    return undefined;
  }
}
