import { LRUCache } from "lru-cache";
import type { Origin } from "../../schemas/commit.ts";
import type { Entity, EntityKind, NewEvent } from "../../schemas/events/entities.ts";
import { Lanes } from "../async/lanes.ts";
import { stamp } from "./commit.ts";
import { catchUp, type Folded } from "./folded.ts";
import type { Journal } from "./journal.ts";
import type { Snapshots } from "./snapshots.ts";

const CACHED_PER_ENTITY_KIND = 1000;

interface Memory {
  caches: Map<object, LRUCache<string, Folded<unknown>>>;
  lanes: Lanes;
  waitingLoads: Map<string, { entity: object; state: Promise<unknown> }>;
}

/** Fold, decide, append: how everyone but a run's owner reads and changes an entity. */
export class Entities {
  readonly #journal: Journal;
  readonly #snapshots: Snapshots;
  readonly #memory: Memory;

  constructor(
    journal: Journal,
    snapshots: Snapshots,
    memory: Memory = { caches: new Map(), lanes: new Lanes(), waitingLoads: new Map() },
  ) {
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
    // Callers can share a read that has not begun. One that has might miss what they have just written.
    const key = `${entity.kind}.${id}`;
    const waiting = this.#memory.waitingLoads.get(key);
    if (waiting?.entity === entity) return waiting.state as Promise<State>;
    let hasBegun = false;
    const state = this.#memory.lanes.run(key, async () => {
      hasBegun = true;
      this.#memory.waitingLoads.delete(key);
      return (await this.#refresh(entity, id)).state;
    });
    if (!hasBegun) this.#memory.waitingLoads.set(key, { entity, state });
    return state;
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
    const remembered = (): Folded<State> =>
      this.#cacheOf(entity).get(id) ?? { state: entity.initial, seq: 0, commits: 0 };
    const key = `${entity.kind}.${id}`;
    // Most updates of a much-used entity change nothing. They share a read instead of queueing for one each.
    if (this.#memory.lanes.isBusy(key) && decideOrPass(decide, remembered().state).length === 0) {
      const state = await this.load(entity, id);
      if (decide(state).length === 0) return state;
    }
    return this.#memory.lanes.run(key, async () => {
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
    const known = this.#cacheOf(entity).get(id) ?? (await this.#snapshots.load(entity, id));
    return this.#remember(entity, id, known, await catchUp(this.#journal, entity, id, known));
  }

  #remember<Kind extends EntityKind, State>(
    entity: Entity<Kind, State>,
    id: string,
    before: Folded<State>,
    after: Folded<State>,
  ): Folded<State> {
    this.#cacheOf(entity).set(id, after);
    this.#snapshots.saveIfDue(entity, id, before, after);
    return after;
  }

  #cacheOf<Kind extends EntityKind, State>(entity: Entity<Kind, State>): LRUCache<string, Folded<State>> {
    const cache = this.#memory.caches.get(entity) ?? new LRUCache({ max: CACHED_PER_ENTITY_KIND });
    this.#memory.caches.set(entity, cache);
    return cache as LRUCache<string, Folded<State>>;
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
