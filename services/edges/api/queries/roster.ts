import { isDeepStrictEqual } from "node:util";
import { sql } from "kysely";
import { Pace } from "../../../../infra/async/pace.ts";
import { pause } from "../../../../infra/async/pause.ts";
import type { Platform } from "../../../../infra/platform.ts";
import { presenceOf } from "../../../../machines/agent/presence.ts";
import { type Standing, standingEntity } from "../../../../machines/agent/standing.ts";
import { agentNames, layerFor, uuidOf } from "../../../../machines/workspace/agents.ts";
import { workspaceEntity } from "../../../../machines/workspace/workspace.ts";
import { type AgentStanding, type RosterEntry, rosterSubject } from "../../../../schemas/api/agents.ts";
import type { Agent } from "../../../../schemas/run.ts";
import { whenReachable } from "./read-models.ts";

const BUSY_INTERVAL_MS = 200;
/** Makes up for a hint that was lost. */
const QUIET_INTERVAL_MS = 5000;

export function describeStanding(agent: Agent, { pauses }: Standing): AgentStanding {
  return { ...agent, status: pauses.length > 0 ? "paused" : "active", pauses };
}

/** The agents that the workspace names or that have run in it, and those in `also`. */
export async function readRoster(platform: Platform, workspace: string, also: string[] = []): Promise<RosterEntry[]> {
  const { database, entities } = platform;
  const { settings } = await entities.load(workspaceEntity, workspace);
  // In this order, a run that ends meanwhile is seen twice rather than not at all.
  const groups = await database
    .selectFrom("stint_open_runs")
    .select(({ fn }) => ["agent", "state", fn.min("since").as("since")])
    .select([sql<number>`count(*)::int`.as("runs"), sql<string>`(array_agg(run_id order by since))[1]`.as("runId")])
    .where("workspace", "=", workspace)
    .groupBy(["agent", "state"])
    .execute();
  const endings = await database
    .selectFrom("stint_last_endings")
    .selectAll()
    .where("workspace", "=", workspace)
    .execute();

  const names = agentNames(settings, [...also, ...[...groups, ...endings].map(({ agent }) => agent)]);
  return Promise.all(
    names.map(async (name) => {
      const agent = { id: uuidOf(workspace, name), name };
      const own = groups.filter((group) => group.agent === name);
      const open = {
        pending: 0,
        running: 0,
        blocked: 0,
        ...Object.fromEntries(own.map((each) => [each.state, each.runs])),
      };
      const last = endings.find((ending) => ending.agent === name);
      const presence = presenceOf(open, last?.status);
      const oldest = own.find(({ state }) => state === presence);
      return {
        ...describeStanding(agent, await entities.load(standingEntity, agent.id)),
        role: layerFor(settings, agent).role,
        presence,
        runId: oldest?.runId ?? last?.run_id,
        since: oldest?.since ?? last?.ended_at,
        open,
        lastEnding: last && { runId: last.run_id, status: last.status, endedAt: last.ended_at },
      };
    }),
  );
}

/** Yields the roster, and then each one that differs from the last, until the signal aborts. */
export async function* watchRoster(
  platform: Platform,
  workspace: string,
  signal: AbortSignal,
): AsyncGenerator<RosterEntry[]> {
  let hinted = new AbortController();
  const wake = (): void => hinted.abort();
  const hints = platform.store.connection.subscribe(rosterSubject(workspace), { callback: wake });
  signal.addEventListener("abort", wake);
  const pace = new Pace(BUSY_INTERVAL_MS);
  try {
    for (let last: RosterEntry[] | undefined; !signal.aborted; await pace.nextRound(signal)) {
      hinted = new AbortController();
      const roster = await whenReachable(platform, () => readRoster(platform, workspace));
      if (!isDeepStrictEqual(roster, last)) yield (last = roster);
      await pause(QUIET_INTERVAL_MS, hinted.signal);
    }
  } finally {
    hints.unsubscribe();
  }
}
