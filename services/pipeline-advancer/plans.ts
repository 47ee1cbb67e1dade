import type { Platform } from "../../infra/platform.ts";
import { lentBy } from "../../machines/pipeline/context.ts";
import { pipelineEntity } from "../../machines/pipeline/machine.ts";
import { pipelineForPlan, planIds } from "../../machines/pipeline/plan.ts";
import { requestIn } from "../../machines/run/context.ts";
import { runEntity } from "../../machines/run/machine.ts";
import { gitWishFrom } from "../../machines/sponsor.ts";
import type { Plan } from "../../schemas/mode.ts";
import type { PipelineRequest } from "../../schemas/pipeline.ts";
import { startPipelineRun } from "../common/pipeline-runs.ts";

/** Makes a run's plan a pipeline run in that run's working copy. Its first step asks a person. */
export async function proposePlan(platform: Platform, runId: string, plan: Plan, causationId: string): Promise<void> {
  const { entities, credentials } = platform;
  const { pipelineRunId, keyRef } = planIds(runId);
  if ((await entities.load(pipelineEntity, pipelineRunId)).value !== "new") return;
  const { workspace, spaceId, agent, place, settings, git, credentialRef } = requestIn(
    (await entities.load(runEntity, runId)).context,
  );
  // If the original is gone by now, the dispatcher made this same copy before it let go of it.
  if (credentialRef) await credentials.copyCaller(credentialRef, keyRef);
  const request: PipelineRequest = {
    ...pipelineForPlan(plan, agent.name),
    pipelineRunId,
    workspace,
    trigger: "plan",
    lineage: [],
    event: { data: { runId } },
    askedBy: agent.name,
    place: lentBy(spaceId, place),
    fallbackModel: settings.model,
    git: gitWishFrom(git),
    credentialRef: credentialRef && keyRef,
  };
  await startPipelineRun(platform, request, causationId);
}
