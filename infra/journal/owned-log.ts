import type { Origin } from "../../schemas/commit.ts";
import type { Dated } from "../../schemas/events/catalogue.ts";
import type { Entity, EntityKind, NewEvent } from "../../schemas/events/entities.ts";
import { endOfTick } from "../async/end-of-tick.ts";
import { stamp } from "./commit.ts";
import { catchUp, type Folded } from "./folded.ts";
import type { Journal } from "./journal.ts";

/** Someone else has claimed the entity. Whatever was not yet stored is dropped, and nothing more is written. */
export class FencedError extends Error {
  override readonly name = "FencedError";
}

export interface Ownership<Kind extends EntityKind, State> {
  entity: Entity<Kind, State>;
  id: string;
  origin: Origin;
  /** The state just after the owner's claim was stored. */
  claimed: Folded<State>;
  isFenced(state: State): boolean;
  /** Called when others' events were taken in, and when the log has failed. */
  onChange(): void;
}

/**
 * The journal as its owner writes it. Events count at once and are stored behind the owner's back: one commit is in
 * flight, and whatever is recorded meanwhile, or in the same tick, shares the next.
 */
export class OwnedLog<Kind extends EntityKind, State> {
  readonly #journal: Journal;
  readonly #ownership: Ownership<Kind, State>;
  #stored: Folded<State>;
  #state: State;
  #unstored: Dated<NewEvent<Kind>>[] = [];
  #mayBeBehind = false;
  #isReading = false;
  #writing: Promise<void> | undefined;
  #failure: Error | undefined;

  constructor(journal: Journal, ownership: Ownership<Kind, State>) {
    this.#journal = journal;
    this.#ownership = ownership;
    this.#stored = ownership.claimed;
    this.#state = ownership.claimed.state;
  }

  /** Includes the events that are not yet stored. */
  get state(): State {
    return this.#state;
  }

  /** Why nothing more can be written. */
  get failure(): Error | undefined {
    return this.#failure;
  }

  /** True from a hint that others have appended until their events are in `state`. */
  get isCatchingUp(): boolean {
    return this.#mayBeBehind || this.#isReading;
  }

  hasUnstored(matches: (event: NewEvent<Kind>) => boolean): boolean {
    return this.#unstored.some(matches);
  }

  record(events: readonly NewEvent<Kind>[]): void {
    if (this.#failure) throw this.#failure;
    const { entity } = this.#ownership;
    for (const event of stamp(entity.kind, events)) {
      const next = entity.evolve(this.#state, event);
      if (next === this.#state) throw new Error(`The ${entity.kind}'s state does not allow ${event.type}.`);
      this.#state = next;
      this.#unstored.push(event);
    }
    this.#writing ??= this.#write();
  }

  /** Takes in what others have appended. */
  refresh(): void {
    if (this.#failure) return;
    this.#mayBeBehind = true;
    this.#writing ??= this.#write();
  }

  /** Resolves when NATS has acknowledged all that is recorded. */
  async stored(): Promise<void> {
    await this.#writing;
    if (this.#failure) throw this.#failure;
  }

  async #write(): Promise<void> {
    try {
      await endOfTick();
      while (this.#mayBeBehind || this.#unstored.length > 0) {
        await (this.#mayBeBehind ? this.#takeInOthers() : this.#commit());
      }
    } catch (error) {
      this.#failure = error as Error;
      this.#ownership.onChange();
    } finally {
      this.#writing = undefined;
    }
  }

  async #commit(): Promise<void> {
    const { entity, id, origin } = this.#ownership;
    const events = [...this.#unstored];
    const state = this.#state;
    const seq = await this.#journal.append({ kind: entity.kind, id }, origin, events, this.#stored.seq);
    if (seq === undefined) {
      this.#mayBeBehind = true;
      return;
    }
    this.#stored = { state, seq, commits: this.#stored.commits + 1 };
    this.#unstored.splice(0, events.length);
  }

  /** A conflict is normal: commands slip in ahead of the owner's events, which are kept and folded again after them. */
  async #takeInOthers(): Promise<void> {
    const { entity, id } = this.#ownership;
    this.#mayBeBehind = false;
    this.#isReading = true;
    const stored = await catchUp(this.#journal, entity, id, this.#stored).finally(() => (this.#isReading = false));
    if (stored.seq === this.#stored.seq) return;
    if (this.#ownership.isFenced(stored.state)) throw new FencedError(`The ${entity.kind} ${id} has a new owner.`);

    this.#stored = stored;
    this.#state = stored.state;
    this.#unstored = this.#unstored.filter((event) => {
      const before = this.#state;
      this.#state = entity.evolve(before, event);
      return this.#state !== before;
    });
    this.#ownership.onChange();
  }
}
