import type { Entity, EntityKind } from "../../schemas/events/entities.ts";
import type { Journal } from "./journal.ts";

/** An entity's state after the commit at `seq`. */
export interface Folded<State> {
  state: State;
  seq: number;
  commits: number;
}

/** Folds the commits that `known` lacks, one at a time, so that a long history is never in memory. */
export async function catchUp<Kind extends EntityKind, State>(
  journal: Journal,
  entity: Entity<Kind, State>,
  id: string,
  known: Folded<State> = { state: entity.initial, seq: 0, commits: 0 },
): Promise<Folded<State>> {
  let { state, seq, commits } = known;
  for await (const commit of journal.read({ kind: entity.kind, id }, seq)) {
    if (commit.restates) state = entity.initial;
    for (const event of commit.events) state = entity.evolve(state, event);
    seq = commit.seq;
    commits++;
  }
  return { state, seq, commits };
}
