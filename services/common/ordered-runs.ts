import type { Commit } from "../../infra/journal/commit.ts";
import { pendingLog } from "../../machines/run/run-log.ts";
import { identityFor } from "../../machines/space/request.ts";
import type { RunLog } from "../../schemas/run.ts";

/** The runs that a commit of a space orders, as they stand until the dispatcher makes them. */
export function runsOrderedBy(commit: Commit): RunLog[] {
  const where = { workspace: commit.origin.workspace, spaceId: commit.entity.id };
  return commit.events.flatMap(({ type, at, data }) =>
    type === "work.opened" || type === "work.queued"
      ? pendingLog({ task: data.task, ...identityFor(data, where), ...data.terms }, at)
      : [],
  );
}
