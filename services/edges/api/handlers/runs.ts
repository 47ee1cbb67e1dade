import { sql } from "kysely";
import { becomesTrueWithin } from "../../../../infra/async/pause.ts";
import { newId } from "../../../../infra/new-id.ts";
import type { Platform } from "../../../../infra/platform.ts";
import { requestIn } from "../../../../machines/run/context.ts";
import { runEntity } from "../../../../machines/run/machine.ts";
import { reportOn, runSummaryEntity } from "../../../../machines/run/report.ts";
import { hasEnded, pendingLog } from "../../../../machines/run/run-log.ts";
import { identityFor } from "../../../../machines/space/request.ts";
import { spaceEntity } from "../../../../machines/space/space.ts";
import type { runRoutes, StartedRun } from "../../../../schemas/api/runs.ts";
import { StintError } from "../../../../schemas/errors.ts";
import type { RunCommand } from "../../../../schemas/events/run.ts";
import { type RunLog, RunTerms } from "../../../../schemas/run.ts";
import { findRun, reportRun } from "../find-run.ts";
import type { Handlers } from "../handler.ts";
import { queryReadModels } from "../read-models.ts";
import { type Accepted, post, startRun } from "../start-run.ts";
import { streamChain } from "../stream-chain.ts";

const DISPATCH_MS = 1000;

export const runHandlers: Handlers<keyof typeof runRoutes> = {
  "POST /v1/runs": async ({ body }, { platform }) => describe(platform, body.workspace, await startRun(platform, body)),

  async "GET /v1/runs"({ query: { workspace, agent, status, limit, before } }, { platform }) {
    const rows = await queryReadModels(platform, (db) => {
      let runs = db
        .selectFrom("stint_runs")
        .select("log")
        .where((where) => where.and({ workspace, agent, status }));
      if (before) {
        const last = db.selectFrom("stint_runs").select(["requested_at", "run_id"]).where("run_id", "=", before);
        runs = runs.where(sql<boolean>`(requested_at, run_id) < ${last}`);
      }
      return runs.orderBy("requested_at", "desc").orderBy("run_id", "desc").limit(limit).execute();
    });
    return { runs: rows.map(({ log }) => JSON.parse(log) as RunLog) };
  },

  "GET /v1/runs/{runId}": ({ params }, { platform }) => reportRun(platform, params.runId),

  async "GET /v1/runs/{runId}/stream"({ params: { runId }, query: { follow } }, { platform, signal }) {
    await findRun(platform, runId);
    return (emit) => streamChain({ platform, follow, emit }, runId, signal);
  },

  async "GET /v1/runs/{runId}/events"({ params: { runId } }, { platform, signal }) {
    await findRun(platform, runId);
    return async (emit) => {
      for await (const { seq, events } of platform.journal.read({ kind: "run", id: runId })) {
        if (signal.aborted) return;
        for (const { id, type, at, data } of events) await emit({ id, type, at, seq, data });
      }
    };
  },

  async "POST /v1/runs/{runId}/steer"({ params: { runId }, body: { text, ...sender } }, { platform }) {
    const { workspace, spaceId, agent } = (await findRun(platform, runId)).log;
    const work = (await platform.entities.load(spaceEntity, spaceId)).work[agent.id];
    const terms = work?.order.terms ?? (await termsOf(platform, runId));
    return describe(
      platform,
      workspace,
      await post(platform, { ...sender, workspace, spaceId, prompt: text }, agent, terms),
    );
  },

  "POST /v1/runs/{runId}/pause": ({ params }, { platform }) =>
    command(platform, params.runId, { type: "run.pause_requested", data: { commandId: newId("cmd") } }),

  "POST /v1/runs/{runId}/resume": ({ params }, { platform }) =>
    command(platform, params.runId, { type: "run.resume_requested", data: { commandId: newId("cmd") } }),

  "POST /v1/runs/{runId}/stop": ({ params, body }, { platform }) =>
    command(platform, params.runId, { type: "run.stop_requested", data: { commandId: newId("cmd"), only: body.only } }),
};

async function command(platform: Platform, runId: string, event: RunCommand): Promise<{ runId: string }> {
  const { log } = await findRun(platform, runId);
  if (!hasEnded(log)) {
    await platform.journal.send(
      { kind: "run", id: runId },
      { workspace: log.workspace, correlationId: log.rootRunId },
      [event],
    );
  } else if (event.type !== "run.stop_requested") {
    const message = `The run ${runId} has ended as ${log.status}. Go on with: stint run --space ${log.spaceId} "continue"`;
    throw new StintError("conflict", "run_ended", message);
  }
  return { runId };
}

async function termsOf({ entities }: Platform, runId: string): Promise<RunTerms> {
  return RunTerms.parse(requestIn((await entities.load(runEntity, runId)).context));
}

/** Waits briefly for the dispatcher, so that the caller's next request finds the run. */
async function describe(platform: Platform, workspace: string, accepted: Accepted): Promise<StartedRun> {
  const { outcome, runId, spaceId, order } = accepted;
  const exists = await becomesTrueWithin(
    DISPATCH_MS,
    async () => !!(await platform.entities.load(runSummaryEntity, runId)).log,
  );
  const { settings } = order?.terms ?? (await termsOf(platform, runId));
  const { place } = await platform.entities.load(spaceEntity, spaceId);
  if (!place) throw new Error(`The space ${spaceId} is missing from the journal.`);
  if (exists || !order) return { outcome, settings, place, run: await reportRun(platform, runId) };
  const log = pendingLog(
    { ...identityFor(order, { workspace, spaceId }), ...order.terms, task: order.task },
    new Date().toISOString(),
  );
  return { outcome, settings, place, run: reportOn(log, undefined, []) };
}
