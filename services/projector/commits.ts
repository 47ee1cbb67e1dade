import { type Commit, isCommitOf } from "../../infra/journal/commit.ts";
import type { EntityKind } from "../../schemas/events/entities.ts";

export function commitsOf<Kind extends EntityKind>(kind: Kind, commits: Commit[]): Commit<Kind>[] {
  return commits.filter((commit) => isCommitOf(kind, commit));
}

export function entityIdsIn(commits: Pick<Commit, "entity">[]): string[] {
  return [...new Set(commits.map(({ entity }) => entity.id))];
}

/** Brings the states, by entity id, up to date. An entity that folds to nothing is left out. */
export function foldInto<Kind extends EntityKind, State>(
  states: Map<string, State>,
  commits: Commit<Kind>[],
  evolve: (state: State | undefined, event: Commit<Kind>["events"][number]) => State | undefined,
): void {
  for (const { entity, events, restates } of commits) {
    const state = events.reduce(evolve, restates ? undefined : states.get(entity.id));
    if (state) states.set(entity.id, state);
  }
}

/** Nothing else restates a run. */
export function purgedRunsIn(commits: Commit[]): Commit<"run">[] {
  return commitsOf("run", commits).filter(({ restates }) => restates);
}
