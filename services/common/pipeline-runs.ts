import type { Platform } from "../../infra/platform.ts";
import { faultInPipelines } from "../../machines/pipeline/check.ts";
import { start } from "../../machines/pipeline/commands.ts";
import { homeSpaceOf } from "../../machines/pipeline/context.ts";
import { definitionsFor, findPipeline, withDefaults } from "../../machines/pipeline/definition.ts";
import { holds } from "../../machines/pipeline/expression.ts";
import { pipelineEntity, type PipelineRun } from "../../machines/pipeline/machine.ts";
import { spaceEntity } from "../../machines/space/space.ts";
import type { Workspace } from "../../machines/workspace/workspace.ts";
import type { PlaceWish } from "../../schemas/api/place.ts";
import { messageOf } from "../../schemas/errors.ts";
import type { NewPipelineEvent } from "../../schemas/events/pipeline.ts";
import type { PipelineRequest } from "../../schemas/pipeline.ts";
import type { Trigger } from "../../schemas/settings/pipelines.ts";
import { placeFor } from "./places.ts";

interface Address {
  workspace: string;
  pipelineRunId: string;
  causationId?: string;
}

export function updatePipelineRun(
  { entities }: Platform,
  { workspace, pipelineRunId, causationId }: Address,
  decide: (run: PipelineRun, now: string) => NewPipelineEvent[],
): Promise<PipelineRun> {
  const origin = { workspace, correlationId: pipelineRunId, causationId };
  return entities.update(pipelineEntity, pipelineRunId, origin, (run) => decide(run, new Date().toISOString()));
}

/** Starts the run unless it exists, and with it the space that stands for its working copy. */
export async function startPipelineRun(
  platform: Platform,
  request: PipelineRequest,
  causationId?: string,
): Promise<PipelineRun> {
  const { workspace, pipelineRunId, pipeline, place } = request;
  const origin = { workspace, correlationId: pipelineRunId, causationId };
  await platform.entities.update(spaceEntity, homeSpaceOf(pipelineRunId), origin, (space) =>
    space.place ? [] : [{ type: "space.created", data: { workspace, place, title: `Pipeline ${pipeline}` } }],
  );
  return updatePipelineRun(platform, { ...request, causationId }, (run, now) => start(run, request, now));
}

type Wanted = Pick<PipelineRequest, "pipelineRunId" | "workspace" | "pipeline" | "trigger" | "askedBy"> &
  Partial<Pick<PipelineRequest, "inputs" | "event" | "lineage" | "refusal" | "git">>;

/** The request for a run of one of a workspace's pipelines, as that stands now. */
export async function requestForPipeline(
  { home }: Platform,
  state: Workspace,
  wanted: Wanted,
  wish?: PlaceWish,
): Promise<PipelineRequest> {
  const { pipelines } = state.settings;
  const definitions = definitionsFor(pipelines, wanted.pipeline);
  // The settings in effect may mix an applied file with a later one, and so lack an agent that the pipeline names.
  const problem = faultInPipelines({ ...state.settings, pipelines: definitions });
  return {
    lineage: [],
    ...wanted,
    definitions,
    refusal: wanted.refusal ?? (problem && { code: "settings_invalid", message: problem.message }),
    inputs: withDefaults(findPipeline(pipelines, wanted.pipeline), wanted.inputs ?? {}),
    place: await placeFor(home, homeSpaceOf(wanted.pipelineRunId), state, wish),
  };
}

/** A filter that fails on an event's data lets nothing through, and holds up no later event. */
export function passesFilter({ log }: Platform, pipeline: string, trigger: Trigger, event: object): boolean {
  try {
    return holds(trigger.if, { event });
  } catch (error) {
    log.warn({ pipeline, reason: messageOf(error) }, "a trigger's filter failed");
    return false;
  }
}
