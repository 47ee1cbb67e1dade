import { LRUCache } from "lru-cache";
import type { Origin } from "../../schemas/commit.ts";
import type { Entity, EntityKind, NewEvent } from "../../schemas/events/entities.ts";
import { Lanes } from "../async/lanes.ts";
import { SharedReads } from "../async/shared-reads.ts";
import { stamp } from "./commit.ts";
import { catchUp, type Folded } from "./folded.ts";
import type { Journal } from "./journal.ts";
import type { Snapshots } from "./snapshots.ts";

const CACHED_PER_ENTITY_KIND = 1000;

/** What is known of the entities of one fold, by id. */
interface Known<State> {
  cache: LRUCache<string, Folded<State>>;
  lanes: Lanes;
  loads: SharedReads<State>;
}

/** Fold, decide, append: how everyone but a run's owner reads and changes an entity. */
export class Entities {
  readonly #journal: Journal;
  readonly #snapshots: Snapshots;
  readonly #memory: Map<object, Known<unknown>>;

  constructor(journal: Journal, snapshots: Snapshots, memory = new Map<object, Known<unknown>>()) {
    this.#memory = memory;
    this.#journal = journal;
    this.#snapshots = snapshots;
  }

  /** The same entities, changed through another view of the journal. */
  through(journal: Journal): Entities {
    return new Entities(journal, this.#snapshots, this.#memory);
  }

  /** The entity's state now. One that does not exist has its initial state. */
  load<Kind extends EntityKind, State>(entity: Entity<Kind, State>, id: string): Promise<State> {
    return this.#knownOf(entity).loads.of(id, async () => (await this.#refresh(entity, id)).state);
  }

  /** A state that includes the event, for a reaction to it. That takes no read when this process has just stored it. */
  async loadSince<Kind extends EntityKind, State>(
    entity: Entity<Kind, State>,
    id: string,
    eventId?: string,
  ): Promise<State> {
    const known = this.#knownOf(entity).cache.get(id);
    const commit = known && this.#journal.ownCommit({ kind: entity.kind, id }, known.seq);
    return known && commit?.events.some((event) => event.id === eventId) ? known.state : this.load(entity, id);
  }

  /**
   * Appends what `decide` returns for the current state, and gives the state after it. `decide` must be pure:
   * it is asked again after a conflict. It may throw to refuse.
   */
  async update<Kind extends EntityKind, State>(
    entity: Entity<Kind, State>,
    id: string,
    origin: Origin,
    decide: (state: State) => NewEvent<Kind>[],
  ): Promise<State> {
    const { cache, lanes } = this.#knownOf(entity);
    const remembered = (): Folded<State> => cache.get(id) ?? { state: entity.initial, seq: 0, commits: 0 };
    // Most updates of a much-used entity change nothing. They share a read instead of queueing for one each.
    if (lanes.isBusy(id) && decideOrPass(decide, remembered().state).length === 0) {
      const state = await this.load(entity, id);
      if (decide(state).length === 0) return state;
    }
    return lanes.run(id, async () => {
      // The first try saves a read: the append itself shows whether what is remembered was current.
      let known = remembered();
      let events = decideOrPass(decide, known.state);
      for (;;) {
        if (events.length > 0) {
          const stamped = stamp(entity.kind, events);
          const state = stamped.reduce((before, event) => entity.evolve(before, event), known.state);
          const seq = await this.#journal.append({ kind: entity.kind, id }, origin, stamped, known.seq);
          if (seq !== undefined)
            return this.#remember(entity, id, known, { state, seq, commits: known.commits + 1 }).state;
        }
        known = await this.#refresh(entity, id);
        events = decide(known.state);
        if (events.length === 0) return known.state;
      }
    });
  }

  async #refresh<Kind extends EntityKind, State>(entity: Entity<Kind, State>, id: string): Promise<Folded<State>> {
    const known = this.#knownOf(entity).cache.get(id) ?? (await this.#snapshots.load(entity, id));
    return this.#remember(entity, id, known, await catchUp(this.#journal, entity, id, known));
  }

  #remember<Kind extends EntityKind, State>(
    entity: Entity<Kind, State>,
    id: string,
    before: Folded<State>,
    after: Folded<State>,
  ): Folded<State> {
    this.#knownOf(entity).cache.set(id, after);
    this.#snapshots.saveIfDue(entity, id, before, after);
    return after;
  }

  #knownOf<Kind extends EntityKind, State>(entity: Entity<Kind, State>): Known<State> {
    if (!this.#memory.has(entity)) {
      const lanes = new Lanes();
      const cache = new LRUCache<string, Folded<unknown>>({ max: CACHED_PER_ENTITY_KIND });
      this.#memory.set(entity, { cache, lanes, loads: new SharedReads(lanes) });
    }
    return this.#memory.get(entity) as Known<State>;
  }
}

/** A refusal counts only once the state is known to be current. */
function decideOrPass<State, Event>(decide: (state: State) => Event[], state: State): Event[] {
  try {
    return decide(state);
  } catch {
    return [];
  }
}
