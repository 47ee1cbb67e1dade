import type { Service } from "../../infra/async/service.ts";
import { type Commit, isCommitOf } from "../../infra/journal/commit.ts";
import type { Platform } from "../../infra/platform.ts";
import { startProjections } from "../../infra/postgres/projection.ts";
import { rosterSubject } from "../../schemas/api/agents.ts";
import { recordEndings, trackOpenRuns } from "./tables.ts";

const OF_RUNS = [
  "run.requested",
  "run.started",
  "run.woken",
  "run.liveness_changed",
  "run.restarted",
  "AgentRunCompleted",
];
/** The roster shows what these change too, but reads it from the journal. */
const OF_AGENTS = ["AgentPaused", "AgentResumed", "settings.applied"];
const WANTED = new Set([...OF_RUNS, ...OF_AGENTS]);

/** Keeps each agent's open runs and last ending, and tells those who watch. */
export async function startPresenceRoster(platform: Platform): Promise<Service> {
  return startProjections("presence-roster", platform, [
    {
      wants: (_kind, type) => WANTED.has(type),
      async apply(transaction, commits) {
        const ofRuns = commits.filter((commit) => isCommitOf("run", commit)) as Commit<"run">[];
        await trackOpenRuns(transaction, ofRuns);
        await recordEndings(transaction, ofRuns);
      },
      onStored(commits) {
        for (const workspace of new Set(commits.map(({ origin }) => origin.workspace)))
          platform.store.connection.publish(rosterSubject(workspace));
      },
    },
  ]);
}
