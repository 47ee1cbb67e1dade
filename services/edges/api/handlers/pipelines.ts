import type { Commit } from "../../../../infra/journal/commit.ts";
import type { Platform } from "../../../../infra/platform.ts";
import { newestFirst } from "../../../../infra/postgres/paging.ts";
import { cancel, retry } from "../../../../machines/pipeline/commands.ts";
import { isOpen, pipelineEntity, type PipelineRun } from "../../../../machines/pipeline/machine.ts";
import { progressOf } from "../../../../machines/pipeline/progress.ts";
import { scheduleEntity, schedulesIn } from "../../../../machines/pipeline/triggers.ts";
import { workspaceEntity } from "../../../../machines/workspace/workspace.ts";
import type { PipelineProgress, pipelineRoutes } from "../../../../schemas/api/pipelines.ts";
import { StintError } from "../../../../schemas/errors.ts";
import type { PipelineRunLog } from "../../../../schemas/pipeline.ts";
import { updatePipelineRun } from "../../../common/pipeline-runs.ts";
import { findPipelineRun, reportOrRefuse, startByHand, withCallersKey } from "../actions/start-pipeline.ts";
import { queryReadModels } from "../queries/read-models.ts";
import type { Emit, Handlers } from "./handler.ts";

export const pipelineHandlers: Handlers<keyof typeof pipelineRoutes> = {
  async "GET /v1/workspaces/{workspace}/pipelines"({ params: { workspace } }, { platform: { entities } }) {
    const { pipelines = {} } = (await entities.load(workspaceEntity, workspace)).settings;
    const schedules = await Promise.all(
      [...schedulesIn(workspace, pipelines).keys()].map((id) => entities.load(scheduleEntity, id)),
    );
    const nextRunOf = (name: string): string | null =>
      schedules.flatMap(({ trigger, dueAt }) => (trigger?.pipeline === name && dueAt) || []).sort()[0] ?? null;
    return {
      pipelines: Object.entries(pipelines).map(([name, pipeline]) => ({
        name,
        ...pipeline,
        nextRunAt: nextRunOf(name),
      })),
    };
  },

  "POST /v1/pipeline-runs": ({ body }, { platform }) => startByHand(platform, body),

  async "GET /v1/pipeline-runs"({ query: { workspace, pipeline, status, limit, before } }, { platform }) {
    const rows = await queryReadModels(platform, (db) =>
      db
        .selectFrom("stint_pipeline_runs")
        .select("log")
        .where((where) => where.and({ workspace, pipeline, status }))
        .$call(newestFirst("stint_pipeline_runs", ["started_at", "id"], { limit, before }))
        .execute(),
    );
    return { runs: rows.map(({ log }) => JSON.parse(log) as PipelineRunLog) };
  },

  "GET /v1/pipeline-runs/{pipelineRunId}": ({ params }, { platform }) =>
    findPipelineRun(platform, params.pipelineRunId),

  async "GET /v1/pipeline-runs/{pipelineRunId}/stream"({ params: { pipelineRunId } }, { platform, signal }) {
    await findPipelineRun(platform, pipelineRunId);
    return (emit) => streamProgress(platform, pipelineRunId, emit, signal);
  },

  async "POST /v1/pipeline-runs/{pipelineRunId}/cancel"({ params: { pipelineRunId }, body }, { platform }) {
    const { workspace, status, endedAt } = await findPipelineRun(platform, pipelineRunId);
    if (endedAt && status !== "cancelled") {
      const message = `The pipeline run ${pipelineRunId} has already ended as ${status}. See it with stint pipeline show.`;
      throw new StintError("conflict", "pipeline_run_ended", message);
    }
    const run = await updatePipelineRun(platform, { workspace, pipelineRunId }, (before, now) =>
      cancel(before, body.author ?? "user", now),
    );
    return reportOrRefuse(run, pipelineRunId);
  },

  async "POST /v1/pipeline-runs/{pipelineRunId}/retry"({ params: { pipelineRunId }, body }, { platform }) {
    const { workspace } = await findPipelineRun(platform, pipelineRunId);
    const { author: askedBy = "user", git, credentials } = body;
    const run = await withCallersKey(platform, credentials, (credentialRef) =>
      updatePipelineRun(platform, { workspace, pipelineRunId }, (before, now) =>
        retry(before, { askedBy, git, credentialRef }, now),
      ),
    );
    return reportOrRefuse(run, pipelineRunId);
  },
};

/** An ending that a retry has since undone does not end the stream. */
async function streamProgress(
  { journal }: Platform,
  id: string,
  emit: Emit<PipelineProgress>,
  signal: AbortSignal,
): Promise<void> {
  const entity = { kind: "pipeline", id } as const;
  let run: PipelineRun = pipelineEntity.initial;
  let [seq, seen] = [0, 0];
  const take = async (commit: Commit<"pipeline">): Promise<void> => {
    // A purge states the history again, with as many events.
    for (const event of commit.events.slice(commit.restates ? seen : 0)) {
      seen++;
      const progress = progressOf(run.context, event);
      if (progress) await emit(progress);
      run = pipelineEntity.evolve(run, event);
    }
    seq = commit.seq;
  };
  for await (const commit of journal.read(entity)) await take(commit);
  if (!isOpen(run)) return;
  for await (const commit of journal.follow(entity, seq, signal)) {
    await take(commit);
    if (!isOpen(run)) return;
  }
}
