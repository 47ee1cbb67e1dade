import { PubHeaders } from "@nats-io/jetstream";
import { headers, type MsgHdrs, nuid } from "@nats-io/transport-node";
import { type CommitBody, FORMAT_VERSION, type Origin } from "../../schemas/commit.ts";
import type { Dated } from "../../schemas/events/catalogue.ts";
import type { EntityKind, EntityRef, NewEvent } from "../../schemas/events/entities.ts";
import { pause } from "../async/pause.ts";
import type { Blobs } from "../nats/blobs.ts";
import { followStream } from "../nats/follow.ts";
import { isConflict } from "../nats/outages.ts";
import { getMessage, type StoredMessage } from "../nats/read.ts";
import { journalStream, partitionsOf, type Store } from "../nats/store.ts";
import { type Address, addressOf, entityAt, nameOf, subjectOf } from "./address.ts";
import { bodyOf, type Commit, commitOf, type Encoded, encodeCommit, parseMessage, stamp } from "./commit.ts";
import { OwnCommits } from "./own-commits.ts";

const IN_FLIGHT_RIVAL_DELAY_MS = 10;
/** A cluster's leader that has just been replaced, or just been elected, may for a moment not know the last commit. */
const MAX_READS_BEHIND = 200;

/** The only source of truth: one subject for each entity, one message for each commit. Every call waits out outages. */
export class Journal {
  /** By partition. */
  readonly own: readonly OwnCommits[];
  readonly #store: Store;
  readonly #blobs: Blobs;
  readonly #actor: string | undefined;

  constructor(
    store: Store,
    blobs: Blobs,
    own: Journal["own"] = partitionsOf(store).map(() => new OwnCommits()),
    actor?: string,
  ) {
    this.own = own;
    this.#actor = actor;
    this.#store = store;
    this.#blobs = blobs;
  }

  /** The same journal, whose commits name this user. */
  actingAs(actor: string): Journal {
    return new Journal(this.#store, this.#blobs, this.own, actor);
  }

  /** Stores the events if `afterSeq` is still the entity's last commit. Returns their sequence, or else undefined. */
  async append<Kind extends EntityKind>(
    entity: EntityRef<Kind>,
    origin: Origin,
    events: Dated<NewEvent<Kind>>[],
    afterSeq: number,
    restates?: CommitBody["restates"],
  ): Promise<number | undefined> {
    const address = this.#addressOf(entity);
    const body: CommitBody = {
      v: FORMAT_VERSION,
      id: nuid.next(),
      after: afterSeq,
      ...origin,
      actor: this.#actor,
      events,
      restates,
    };
    const encoded = await encodeCommit(entity, body, this.#blobs);
    // No message id is set: a rival with the same one would be told "duplicate", which looks like success.
    const expecting = headers();
    expecting.set(PubHeaders.ExpectedLastSubjectSequenceHdr, String(afterSeq));
    for (let readsBehind = 0; ;) {
      try {
        return await this.#publish(entity, address, body, encoded, expecting);
      } catch (error) {
        if (!isConflict(error)) throw error;
      }
      // An attempt that seemed to fail may have been stored, and then it is what this one conflicts with.
      const next = await getMessage(this.#store, address.stream, { seq: afterSeq + 1, next_by_subj: address.subject });
      if (next) return parseMessage(next).id === body.id ? next.seq : undefined;
      if (((await this.#last(address))?.seq ?? 0) < afterSeq && ++readsBehind > MAX_READS_BEHIND) {
        throw new Error(`The journal of ${nameOf(entity)} has lost commit ${afterSeq}. Check the NATS store.`);
      }
      await pause(IN_FLIGHT_RIVAL_DELAY_MS);
    }
  }

  /**
   * Stores commands whatever came before, as they would starve against a busy owner otherwise, and tells that owner.
   * They may be stored twice, so the fold must know them by an id.
   */
  async send<Kind extends EntityKind>(
    entity: EntityRef<Kind>,
    origin: Origin,
    commands: NewEvent<Kind>[],
  ): Promise<void> {
    const body: CommitBody = {
      v: FORMAT_VERSION,
      id: nuid.next(),
      ...origin,
      actor: this.#actor,
      events: stamp(entity.kind, commands),
    };
    const encoded = await encodeCommit(entity, body, this.#blobs);
    await this.#publish(entity, this.#addressOf(entity), body, encoded);
    this.nudge(entity);
  }

  /** Tells the entity's owner to read on. It is only a hint, and may be lost. */
  nudge(entity: EntityRef): void {
    this.#store.connection.publish(`stint.nudge.${nameOf(entity)}`);
  }

  /** Returns the function that stops listening. */
  onNudge(kind: EntityKind, listener: (id: string) => void): () => void {
    const prefix = `stint.nudge.${kind}.`;
    const subscription = this.#store.connection.subscribe(`${prefix}*`, {
      callback: (error, message) => {
        if (!error) listener(message.subject.slice(prefix.length));
      },
    });
    return () => subscription.unsubscribe();
  }

  /** Yields the commits after `afterSeq`, up to the last one that is stored at the time of the call. */
  async *read<Kind extends EntityKind>(entity: EntityRef<Kind>, afterSeq = 0): AsyncGenerator<Commit<Kind>> {
    const last = await this.#last(this.#addressOf(entity));
    if (!last || last.seq <= afterSeq) return;
    const message = parseMessage(last);
    // Mostly just one commit is missing, and a consumer costs ten times what this request did.
    if (message.after === afterSeq) {
      yield commitOf(entity, last.seq, await bodyOf(message, this.#blobs));
      return;
    }
    for await (const commit of this.follow(entity, afterSeq)) {
      yield commit;
      if (commit.seq >= last.seq) return;
    }
  }

  /** Yields the commits after `afterSeq`, and then each new one, until the signal aborts. */
  async *follow<Kind extends EntityKind>(
    entity: EntityRef<Kind>,
    afterSeq: number,
    signal?: AbortSignal,
  ): AsyncGenerator<Commit<Kind>> {
    for await (const message of followStream(this.#store, { ...this.#addressOf(entity), afterSeq }, signal)) {
      yield commitOf(entity, message.seq, await bodyOf(parseMessage(message), this.#blobs));
    }
  }

  /** The entity's commit at `seq`, if this process stored it and still remembers it. */
  ownCommit(entity: EntityRef, seq: number): Commit | undefined {
    return this.own[this.#addressOf(entity).partition]?.at(seq);
  }

  /** Undefined for an entity with no commit. */
  async workspaceOf(entity: EntityRef): Promise<string | undefined> {
    const last = await this.#last(this.#addressOf(entity));
    return last ? (await bodyOf(parseMessage(last), this.#blobs)).workspace : undefined;
  }

  /** For a kind that has few entities. */
  async idsOf(kind: EntityKind): Promise<string[]> {
    const { outages, manager } = this.#store;
    const subjectsIn = async (partition: number): Promise<string[]> => {
      const filter = { subjects_filter: subjectOf(partition, `${kind}.*`) };
      return Object.keys(
        (await outages.waitOut(() => manager.streams.info(journalStream(partition), filter))).state.subjects ?? {},
      );
    };
    return (await Promise.all(partitionsOf(this.#store).map(subjectsIn))).flat().map((subject) => entityAt(subject).id);
  }

  async #publish(
    entity: EntityRef,
    to: Address,
    body: CommitBody,
    { bytes, size }: Encoded,
    conditions?: MsgHdrs,
  ): Promise<number> {
    const { outages, requests } = this.#store;
    const seq = await outages.waitOut(() => requests.publish(to.subject, bytes, conditions));
    this.own[to.partition]?.add(commitOf(entity, seq, body, { check: false }), size);
    return seq;
  }

  #addressOf(entity: EntityRef): Address {
    return addressOf(entity, this.#store.partitions);
  }

  #last(address: Address): Promise<StoredMessage | null> {
    return getMessage(this.#store, address.stream, { last_by_subj: address.subject });
  }
}
