import { sql } from "kysely";
import { newId } from "../../../../infra/new-id.ts";
import type { Platform } from "../../../../infra/platform.ts";
import { newestFirst } from "../../../../infra/postgres/paging.ts";
import { searchable } from "../../../../infra/postgres/schema/runs.ts";
import { deriveId } from "../../../../machines/derive-id.ts";
import { isPaused } from "../../../../machines/run/context.ts";
import { runEntity } from "../../../../machines/run/machine.ts";
import { hasEnded } from "../../../../machines/run/run-log.ts";
import type { runRoutes } from "../../../../schemas/api/runs.ts";
import { StintError } from "../../../../schemas/errors.ts";
import type { RunCommand } from "../../../../schemas/events/run.ts";
import type { RunLog } from "../../../../schemas/run.ts";
import { sendMessage } from "../actions/send-message.ts";
import { describeStart } from "../queries/describe-start.ts";
import { checkRunExists, familyOf, findRun, reportRun } from "../queries/find-run.ts";
import { queryReadModels } from "../queries/read-models.ts";
import { streamChain } from "../queries/stream-chain.ts";
import type { Handlers } from "./handler.ts";

export const runHandlers: Handlers<keyof typeof runRoutes> = {
  "POST /v1/runs": async ({ body }, { platform }) =>
    describeStart(platform, body.workspace, await sendMessage(platform, body)),

  async "GET /v1/runs"({ query: { workspace, agent, status, search, limit, before } }, { platform }) {
    const rows = await queryReadModels(platform, (db) => {
      let runs = db
        .selectFrom("stint_runs")
        .select("log")
        .where((where) => where.and({ workspace, agent, status }));
      if (search) {
        const wanted = searchable(search);
        runs = runs.where(sql<boolean>`strpos(search_text, ${wanted}) > 0`);
      }
      return runs.$call(newestFirst("stint_runs", ["requested_at", "run_id"], { limit, before })).execute();
    });
    return { runs: rows.map(({ log }) => JSON.parse(log) as RunLog) };
  },

  "GET /v1/runs/{runId}": ({ params }, { platform }) => reportRun(platform, params.runId),

  "GET /v1/runs/{runId}/family": async ({ params }, { platform }) => ({ runs: await familyOf(platform, params.runId) }),

  async "GET /v1/runs/{runId}/stream"({ params: { runId }, query }, { platform, signal }) {
    await checkRunExists(platform, runId);
    return (emit) => streamChain({ ...query, platform, emit }, runId, signal);
  },

  async "GET /v1/runs/{runId}/events"({ params: { runId }, query }, { platform, signal }) {
    const { log } = await findRun(platform, runId);
    const follow = query.follow && !hasEnded(log);
    const { journal } = platform;
    const run = { kind: "run", id: runId } as const;
    return async (emit) => {
      for await (const { seq, events } of follow ? journal.follow(run, 0, signal) : journal.read(run)) {
        if (signal.aborted) return;
        for (const { id, type, at, data } of events) await emit({ id, type, at, seq, data });
        if (follow && events.some(({ type }) => type === "AgentRunCompleted")) return;
      }
    };
  },

  async "POST /v1/runs/{runId}/steer"({ params: { runId }, body: { text, messageId, ...sender } }, { platform }) {
    const { workspace, spaceId, agent, depth, rootRunId } = (await findRun(platform, runId)).log;
    if (depth > 0) {
      throw new StintError(
        "invalid",
        "subagent_not_steerable",
        `${runId} is a subagent, which takes its task from its parent. Steer ${rootRunId}.`,
      );
    }
    // Should the message come too late, its new run gets the settings of this one.
    const { request } = (await platform.entities.load(runEntity, runId)).context;
    const again = { settings: request?.settings, runId: messageId && deriveId("run", spaceId, messageId) };
    const accepted = await sendMessage(platform, {
      ...sender,
      ...again,
      workspace,
      spaceId,
      agent: agent.name,
      prompt: text,
    });
    return describeStart(platform, workspace, accepted);
  },

  "POST /v1/runs/{runId}/pause": ({ params }, { platform }) =>
    command(platform, params.runId, { type: "run.pause_requested", data: { commandId: newId("cmd") } }),

  "POST /v1/runs/{runId}/resume": ({ params }, { platform }) =>
    command(platform, params.runId, { type: "run.resume_requested", data: { commandId: newId("cmd") } }),

  "POST /v1/runs/{runId}/stop": ({ params, body }, { platform }) =>
    command(platform, params.runId, { type: "run.stop_requested", data: { commandId: newId("cmd"), only: body.only } }),
};

async function command(
  platform: Platform,
  runId: string,
  event: RunCommand,
): Promise<{ runId: string; hadEnded: boolean }> {
  const { log } = await findRun(platform, runId);
  if (hasEnded(log) && !(await reachesDescendants(platform, runId, event))) {
    const message = `The run ${runId} has ended as ${log.status}. Go on with: stint run --space ${log.spaceId} "continue"`;
    throw new StintError("conflict", "run_ended", message);
  }
  await platform.journal.send({ kind: "run", id: runId }, { workspace: log.workspace, correlationId: log.rootRunId }, [
    event,
  ]);
  return { runId, hadEnded: hasEnded(log) };
}

/** Runs may outlive the one that started them. It can still stop them, and take back a pause that it passed on. */
async function reachesDescendants({ entities }: Platform, runId: string, { type }: RunCommand): Promise<boolean> {
  if (type === "run.resume_requested") return isPaused((await entities.load(runEntity, runId)).context);
  return type === "run.stop_requested";
}
