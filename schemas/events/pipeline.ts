import { z } from "zod";
import { Count, Id, Name, Timestamp } from "../names.ts";
import {
  AttemptResult,
  Fault,
  PipelineCaller,
  PipelineEndStatus,
  PipelineIdentity,
  PipelineRequest,
  StepEndStatus,
  StepKind,
} from "../pipeline.ts";
import { Value, Values } from "../settings/pipelines.ts";
import { Spend } from "../usage.ts";
import { approvalEvents } from "./approval.ts";
import { type Dated, type EventOf, fact } from "./catalogue.ts";
import { keyEvents } from "./sponsor.ts";
import { timerEvents } from "./timer.ts";
import { workEvents } from "./work.ts";

const OfAttempt = z.object({
  attemptId: Id.describe("Also the id of its run, sub-pipeline run, approval or message."),
});

/** An attempt that the advancer itself has to carry out. */
export const Errand = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("message"), text: z.string() }),
  z.object({ kind: z.literal("pipeline"), pipeline: Name, inputs: Values }),
]);
export type Errand = z.infer<typeof Errand>;

const AttemptStart = OfAttempt.extend({ step: Name, index: Count.describe("Of its item."), kind: StepKind });

const Ending = PipelineIdentity.extend({ status: PipelineEndStatus, fault: Fault.optional(), total: Spend });

export const pipelineEvents = {
  PipelineRunStarted: { description: "A pipeline run started.", data: PipelineRequest, published: PipelineIdentity },
  "pipeline.step_started": {
    description: "A step's needs and its condition are met.",
    data: z.object({ step: Name, items: z.array(Value).optional() }),
    published: z.object({ step: Name }),
  },
  "pipeline.attempt_started": {
    description: "An attempt at a step, or at one of its items, started.",
    data: AttemptStart.extend({ errand: Errand.optional() }),
    published: AttemptStart,
  },
  "pipeline.attempt_interrupted": fact(
    "An attempt is to end now, because its time is up or its pipeline run stops.",
    OfAttempt.extend({ timedOut: z.boolean() }),
  ),
  "pipeline.attempt_ended": {
    description: "An attempt ended.",
    data: OfAttempt.extend({ result: AttemptResult, retryAt: Timestamp.optional() }),
  },
  PipelineStepCompleted: fact(
    "A step ended, or was skipped.",
    z.object({ pipeline: Name, step: Name, status: StepEndStatus, fault: Fault.optional() }),
  ),
  "pipeline.stopping": fact(
    "A pipeline run was cancelled or ran out of time. It ends when its attempts have.",
    z.object({ status: PipelineEndStatus, fault: Fault }),
  ),
  PipelineRunCompleted: {
    description: "A pipeline run ended. After a retry it ends again.",
    data: Ending.extend({ output: Values.optional() }),
    published: Ending,
  },
  "pipeline.retried": {
    description: "A pipeline run goes on from the steps that did not complete.",
    data: PipelineCaller,
    published: PipelineCaller.pick({ askedBy: true }),
  },
  ...keyEvents,
  ...timerEvents,
  ...workEvents,
  ...approvalEvents,
};

export type NewPipelineEvent = EventOf<typeof pipelineEvents>;
export type PipelineEvent = Dated<NewPipelineEvent>;
export type PipelineData<Type extends PipelineEvent["type"]> = Extract<PipelineEvent, { type: Type }>["data"];
