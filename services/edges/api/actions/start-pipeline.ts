import { newId } from "../../../../infra/new-id.ts";
import type { Platform } from "../../../../infra/platform.ts";
import { deriveId } from "../../../../machines/derive-id.ts";
import { faultInInputs, findPipeline } from "../../../../machines/pipeline/definition.ts";
import { isOpen, pipelineEntity, type PipelineRun } from "../../../../machines/pipeline/machine.ts";
import { isTooDeep } from "../../../../machines/pipeline/output.ts";
import { reportOnPipeline } from "../../../../machines/pipeline/report.ts";
import { MAX_INPUT_BYTES } from "../../../../schemas/api/pipelines.ts";
import type { ParsedInput } from "../../../../schemas/api/routes.ts";
import type { CallerCredentials } from "../../../../schemas/credentials.ts";
import { StintError } from "../../../../schemas/errors.ts";
import type { PipelineReport } from "../../../../schemas/pipeline.ts";
import { requestForPipeline, startPipelineRun } from "../../../common/pipeline-runs.ts";
import { copyFor } from "../../../common/places.ts";
import { withKey, keyOfCaller } from "../../../common/sponsors.ts";
import { syncWorkspace } from "./open-space.ts";

export function reportOrRefuse(run: PipelineRun, id: string): PipelineReport {
  const report = reportOnPipeline(run);
  if (report) return report;
  throw new StintError(
    "notFound",
    "pipeline_run_not_found",
    `There is no pipeline run ${id}. List them with stint pipeline ls.`,
  );
}

/** From the journal, so it is exact and works while Postgres is down. */
export async function findPipelineRun({ entities }: Platform, id: string): Promise<PipelineReport> {
  return reportOrRefuse(await entities.load(pipelineEntity, id), id);
}

/** What is wrong is refused before anything is stored. The copy is made first, so it holds the files as they are now. */
export async function startByHand(
  platform: Platform,
  body: ParsedInput<"POST /v1/pipeline-runs">["body"],
): Promise<PipelineReport> {
  const { workspace, pipeline, inputs = {}, key, git, author: askedBy = "user" } = body;
  const pipelineRunId = key ? deriveId("pipe", workspace, pipeline, key) : newId("pipe");
  const earlier = key && reportOnPipeline(await platform.entities.load(pipelineEntity, pipelineRunId));
  if (earlier) return earlier;

  const state = await syncWorkspace(platform, body);
  const isTooLarge = isTooDeep(inputs) || Buffer.byteLength(JSON.stringify(inputs)) > MAX_INPUT_BYTES;
  const fault = isTooLarge
    ? "The inputs may have 1 MiB and 100 levels. Put the rest in a file of the repository"
    : faultInInputs(findPipeline(state.settings.pipelines, pipeline), inputs);
  if (fault) throw new StintError("invalid", "pipeline_inputs_invalid", `${fault}.`);
  const wanted = { pipelineRunId, workspace, pipeline, trigger: "manual", askedBy, inputs, git } as const;
  const request = await requestForPipeline(platform, state, wanted, body);
  if (request.refusal) throw new StintError("invalid", request.refusal.code, request.refusal.message);
  if (request.place.kind === "copy") await copyFor(platform, request.place, git);
  const run = await withCallersKey(platform, body.credentials, (credentialRef) =>
    startPipelineRun(platform, { ...request, credentialRef }),
  );
  return reportOrRefuse(run, pipelineRunId);
}

/** The key is forgotten unless the run took it. */
export function withCallersKey(
  platform: Platform,
  caller: CallerCredentials | undefined,
  change: (credentialRef: string | undefined) => Promise<PipelineRun>,
): Promise<PipelineRun> {
  const isTaken = (run: PipelineRun, ref: string): boolean => isOpen(run) && run.context.request?.credentialRef === ref;
  return withKey(platform, keyOfCaller(platform, caller), change, isTaken);
}
