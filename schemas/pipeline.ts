import { z } from "zod";
import { GitWish } from "./events/work.ts";
import { Deliverable } from "./mode.ts";
import { Count, Id, Name, Timestamp } from "./names.ts";
import { EndStatus, Place } from "./run.ts";
import { Pipelines, Value, Values } from "./settings/pipelines.ts";
import { Spend } from "./usage.ts";

export const StepKind = z.enum(["agent", "shell", "approval", "message", "pipeline"]);
export type StepKind = z.infer<typeof StepKind>;

export const PipelineEndStatus = z.enum(["completed", "failed", "cancelled"]);
export type PipelineEndStatus = z.infer<typeof PipelineEndStatus>;

export const PipelineStatus = z.enum(["running", "stopping", ...PipelineEndStatus.options]);
export type PipelineStatus = z.infer<typeof PipelineStatus>;

export const StepEndStatus = z.enum([...PipelineEndStatus.options, "skipped"]);
export const StepStatus = z.enum(["pending", "running", ...StepEndStatus.options]);
export type StepStatus = z.infer<typeof StepStatus>;

export const Fault = z.object({ code: z.string(), message: z.string() });
export type Fault = z.infer<typeof Fault>;

/** Who asked, as far as the steps' runs need to know. */
export const PipelineCaller = z.object({
  askedBy: z.string(),
  credentialRef: z.string().optional().describe("The caller's key. It is the pipeline run's to forget."),
  git: GitWish.optional(),
});
export type PipelineCaller = z.infer<typeof PipelineCaller>;

export const PipelineIdentity = z.object({
  pipelineRunId: Id,
  workspace: Name,
  pipeline: Name,
  trigger: z.enum(["manual", "cron", "webhook", "event", "plan", "pipeline"]),
  parentId: Id.optional().describe("The pipeline run that this one is a step of."),
  lineage: z.array(Name).describe("The pipelines whose runs led to this one, oldest first."),
});

export const PipelineRequest = PipelineIdentity.extend({
  ...PipelineCaller.shape,
  definitions: Pipelines.describe("The pipeline and its sub-pipelines as they were at the start."),
  inputs: Values,
  event: Value.optional().describe("What triggered it."),
  place: Place.describe("Shared by all its steps."),
  fallbackModel: z.string().optional(),
  refusal: Fault.optional().describe("Why it must not run. It then fails at once, so that people see it."),
});
export type PipelineRequest = z.infer<typeof PipelineRequest>;

/** How one attempt at a step, or at one of its items, ended. */
export const AttemptResult = z.object({
  status: PipelineEndStatus,
  answer: z.string(),
  output: Value.optional().describe("The answer as JSON, or a sub-pipeline's output."),
  delivered: z.boolean(),
  deliverable: Deliverable.optional(),
  runStatus: EndStatus.optional().describe("How an agent's chain or a command's run ended."),
  exitCode: z.int().optional(),
  fault: Fault.optional(),
  spend: Spend.optional(),
});
export type AttemptResult = z.infer<typeof AttemptResult>;

/** What expressions and reports show of a step, or of one of its items. */
export const Outcome = z.object({
  status: StepStatus,
  answer: z.string().nullable(),
  output: Value,
  delivered: z.boolean(),
  deliverable: Deliverable.nullable(),
  runId: Id.nullable().describe("The last attempt's run, sub-pipeline run, approval or message."),
  runStatus: EndStatus.nullable(),
  exitCode: z.int().nullable(),
  error: z.string().nullable(),
  errorCode: z.string().nullable(),
  attempts: Count,
  costCents: Spend.shape.costCents.describe("Of all attempts. Null when a price is unknown."),
});
export type Outcome = z.infer<typeof Outcome>;

export const StepReport = Outcome.extend({
  kind: StepKind,
  needs: z.array(Name),
  startedAt: Timestamp.nullable(),
  endedAt: Timestamp.nullable(),
  items: z
    .array(Outcome.extend({ item: Value }))
    .optional()
    .describe("With for_each."),
});
export type StepReport = z.infer<typeof StepReport>;

/** What is known of a pipeline run at a glance. */
export const PipelineRunLog = PipelineIdentity.extend({
  ...Spend.shape,
  status: PipelineStatus,
  askedBy: z.string(),
  startedAt: Timestamp,
  endedAt: Timestamp.nullable(),
  error: z.string().nullable(),
  errorCode: z.string().nullable(),
});
export type PipelineRunLog = z.infer<typeof PipelineRunLog>;

export const PipelineReport = PipelineRunLog.extend({
  spaceId: Id.describe("Holds its messages, and stands for its working copy."),
  inputs: Values,
  output: Values.nullable(),
  approvals: z.array(z.object({ approvalId: Id, step: Name })).describe("What waits for a person now."),
  steps: z.record(Name, StepReport),
});
export type PipelineReport = z.infer<typeof PipelineReport>;
