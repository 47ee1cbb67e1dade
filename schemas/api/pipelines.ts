import { z } from "zod";
import { Id, Name, Timestamp } from "../names.ts";
import { PipelineReport, PipelineRunLog, PipelineStatus, StepStatus } from "../pipeline.ts";
import { Pipeline, Values } from "../settings/pipelines.ts";
import { PlaceWish } from "./place.ts";
import type { Route } from "./route.ts";
import { StartRun } from "./runs.ts";
import { FromWorkspace } from "./workspace.ts";

export const MAX_INPUT_BYTES = 1024 * 1024;

export const PipelineProgress = z.object({
  at: Timestamp,
  step: Name,
  status: z.enum([...StepStatus.options, "waiting", "retrying"]).describe("waiting is for a person."),
  approvalId: Id.optional(),
  detail: z.string().optional().describe("What is to be approved, or why it failed."),
});
export type PipelineProgress = z.infer<typeof PipelineProgress>;

const params = z.object({ pipelineRunId: Id });
const Sender = StartRun.pick({ author: true, credentials: true, git: true });

export const pipelineRoutes = {
  "GET /v1/workspaces/{workspace}/pipelines": {
    summary: "List the pipelines in effect.",
    params: z.object({ workspace: Name }),
    response: z.object({ pipelines: z.array(Pipeline.extend({ name: Name, nextRunAt: Timestamp.nullable() })) }),
  },
  "POST /v1/pipeline-runs": {
    summary: "Start a pipeline.",
    body: z.strictObject({
      ...FromWorkspace.shape,
      ...PlaceWish.shape,
      ...Sender.shape,
      pipeline: Name,
      inputs: Values.optional(),
      key: Name.optional().describe("Makes the request safe to repeat: one run is started for each key."),
    }),
    response: PipelineReport,
  },
  "GET /v1/pipeline-runs": {
    summary: "List pipeline runs, newest first.",
    query: z.object({
      workspace: Name.optional(),
      pipeline: Name.optional(),
      status: PipelineStatus.optional(),
      limit: z.coerce.number().int().min(1).max(1000).default(50),
      before: Id.optional().describe("The last run of the page before."),
    }),
    response: z.object({ runs: z.array(PipelineRunLog) }),
  },
  "GET /v1/pipeline-runs/{pipelineRunId}": {
    summary: "Show a pipeline run with each step's result.",
    params,
    response: PipelineReport,
  },
  "GET /v1/pipeline-runs/{pipelineRunId}/stream": {
    summary: "Stream its steps' progress from the start, or from Last-Event-ID, until it ends.",
    params,
    response: PipelineProgress,
    streams: true,
  },
  "POST /v1/pipeline-runs/{pipelineRunId}/cancel": {
    summary: "Stop its steps, and end it.",
    params,
    body: Sender.pick({ author: true }),
    response: PipelineReport,
  },
  "POST /v1/pipeline-runs/{pipelineRunId}/retry": {
    summary: "Go on from the steps that did not complete.",
    params,
    body: Sender,
    response: PipelineReport,
  },
} satisfies Record<string, Route>;
