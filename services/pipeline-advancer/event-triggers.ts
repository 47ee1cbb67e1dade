import type { Platform } from "../../infra/platform.ts";
import { deriveId } from "../../machines/derive-id.ts";
import { pipelineEntity } from "../../machines/pipeline/machine.ts";
import { loopIn } from "../../machines/pipeline/triggers.ts";
import { runLogEntity } from "../../machines/run/run-log.ts";
import { workspaceEntity } from "../../machines/workspace/workspace.ts";
import type { EntityRef } from "../../schemas/events/entities.ts";
import type { CloudEvent } from "../../schemas/events/public.ts";
import type { PipelineRequest } from "../../schemas/pipeline.ts";
import { passesFilter, requestForPipeline, startPipelineRun } from "../common/pipeline-runs.ts";

const MAX_TRACED_RUNS = 16;

/** Starts one run of each pipeline that the event triggers. */
export async function triggerOn(platform: Platform, event: CloudEvent): Promise<void> {
  const { workspace, type, id } = event;
  const state = await platform.entities.load(workspaceEntity, workspace);
  const triggered = Object.entries(state.settings.pipelines ?? {})
    .filter(([name, { on = [] }]) =>
      on.some((trigger) => trigger.event === type && passesFilter(platform, name, trigger, event)),
    )
    .map(([name]) => name);
  if (triggered.length === 0) return;

  const cause = await pipelineRunBehind(
    platform,
    event.entitykind === "pipeline" ? event.subject : event.correlationid,
  );
  // The run that reports a loop must not feed it.
  if (cause?.refusal) return;
  const lineage = cause ? [...cause.lineage, cause.pipeline] : [];
  for (const pipeline of triggered) {
    const pipelineRunId = deriveId("pipe", id, pipeline);
    const refusal = loopIn(lineage, pipeline, type);
    const wanted = {
      pipelineRunId,
      workspace,
      pipeline,
      trigger: "event",
      askedBy: type,
      event,
      lineage,
      refusal,
    } as const;
    await startPipelineRun(platform, await requestForPipeline(platform, state, wanted), id);
  }
}

/**
 * Traces a correlation id back to the pipeline run that caused it, if any: from a run to its pipeline run, or else to
 * whatever made its ticket or its space.
 */
async function pipelineRunBehind(platform: Platform, correlationId: string): Promise<PipelineRequest | undefined> {
  const { entities } = platform;
  const ids = new Set([correlationId]);
  for (const id of ids) {
    const { request } = (await entities.load(pipelineEntity, id)).context;
    if (request || ids.size > MAX_TRACED_RUNS) return request;
    const run = await entities.load(runLogEntity, id);
    const { pipelineRunId, ticketId } = run?.wake ?? {};
    const madeFor: EntityRef =
      run && !ticketId ? { kind: "space", id: run.spaceId } : { kind: "ticket", id: ticketId ?? id };
    const earlier = pipelineRunId ?? (await firstCorrelationOf(platform, madeFor));
    if (earlier) ids.add(earlier);
  }
  return undefined;
}

async function firstCorrelationOf({ journal }: Platform, entity: EntityRef): Promise<string | undefined> {
  for await (const { origin } of journal.read(entity)) return origin.correlationId;
  return undefined;
}
