import type { Platform } from "../../infra/platform.ts";
import { deriveId } from "../../machines/derive-id.ts";
import { resultOfChild } from "../../machines/pipeline/attempt-end.ts";
import { cancel, settle } from "../../machines/pipeline/commands.ts";
import { type Attempt, attemptAtWork, homeSpaceOf, lentBy, requestOf } from "../../machines/pipeline/context.ts";
import { definitionsFor, findPipeline, withDefaults } from "../../machines/pipeline/definition.ts";
import { pipelineEntity } from "../../machines/pipeline/machine.ts";
import { spaceEntity } from "../../machines/space/space.ts";
import type { Origin } from "../../schemas/commit.ts";
import type { Errand } from "../../schemas/events/pipeline.ts";
import type { PipelineRequest } from "../../schemas/pipeline.ts";
import { startPipelineRun, updatePipelineRun } from "../common/pipeline-runs.ts";

/** Does what an attempt needs of other entities: posts its message, starts its sub-pipeline, or stops its work. */
export async function tendAttempt(
  platform: Platform,
  pipelineRunId: string,
  attemptId: string,
  origin: Origin,
): Promise<void> {
  const { context } = await platform.entities.load(pipelineEntity, pipelineRunId);
  const attempt = attemptAtWork(context, attemptId);
  if (!attempt) return;
  const { errand, interruption } = attempt;
  if (errand?.kind === "message") return post(platform, requestOf(context), attemptId, errand.text, origin);
  if (errand) return tendChild(platform, requestOf(context), attempt, errand, origin);
  if (!interruption) return;
  // The run keeps a stop that overtakes its request.
  await platform.journal.send({ kind: "run", id: attemptId }, { ...origin, correlationId: attemptId }, [
    { type: "run.stop_requested", data: { commandId: "pipeline-stop", only: false } },
  ]);
}

async function post(
  platform: Platform,
  request: PipelineRequest,
  messageId: string,
  text: string,
  origin: Origin,
): Promise<void> {
  const spaceId = homeSpaceOf(request.pipelineRunId);
  const author = { kind: "system", name: `pipeline ${request.pipeline}` } as const;
  await platform.entities.update(spaceEntity, spaceId, origin, ({ recent }) =>
    recent.some((message) => message.messageId === messageId)
      ? []
      : [{ type: "MessageReceived", data: { messageId, spaceId, author, text, announced: true } }],
  );
  await updatePipelineRun(platform, { ...request, ...origin }, (run, now) =>
    settle(run, messageId, { status: "completed", answer: text, delivered: true }, now),
  );
}

async function tendChild(
  platform: Platform,
  parent: PipelineRequest,
  { attemptId: pipelineRunId, interruption }: Attempt,
  { pipeline, inputs }: Extract<Errand, { kind: "pipeline" }>,
  { causationId }: Origin,
): Promise<void> {
  const { credentials, entities } = platform;
  if ((await entities.load(pipelineEntity, pipelineRunId)).value === "new") {
    const request: PipelineRequest = {
      ...parent,
      pipelineRunId,
      pipeline,
      trigger: "pipeline",
      parentId: parent.pipelineRunId,
      place: lentBy(homeSpaceOf(parent.pipelineRunId), parent.place),
      lineage: [...parent.lineage, parent.pipeline],
      definitions: definitionsFor(parent.definitions, pipeline),
      inputs: withDefaults(findPipeline(parent.definitions, pipeline), inputs),
      credentialRef:
        parent.credentialRef && (await credentials.copyCaller(parent.credentialRef, deriveId("key", pipelineRunId))),
    };
    await startPipelineRun(platform, request, causationId);
  }
  if (!interruption) return;
  const address = { workspace: parent.workspace, pipelineRunId, causationId };
  await updatePipelineRun(platform, address, (run, now) => cancel(run, `pipeline ${parent.pipeline}`, now));
}

export async function reportToParent(
  platform: Platform,
  childId: string,
  parentId: string,
  causationId: string,
): Promise<void> {
  const { ending } = (await platform.entities.load(pipelineEntity, childId)).context;
  if (!ending) return;
  await updatePipelineRun(platform, { workspace: ending.workspace, pipelineRunId: parentId, causationId }, (run, now) =>
    settle(run, childId, resultOfChild(ending), now),
  );
}
