import { z } from "zod";
import { Push } from "../code-host.ts";
import { ReplyPart, RequestDigest, ToolResult } from "../conversation.ts";
import { Deliverable, Mode } from "../mode.ts";
import { ModelFailureKind } from "../model.ts";
import { Count, Id, Timestamp } from "../names.ts";
import {
  Agent,
  DeniedCall,
  Liveness,
  RunIdentity,
  RunLog,
  RunRequest,
  RunResult,
  RunSetup,
  RunTerms,
  WaitReason,
} from "../run.ts";
import { CostCents, Usage } from "../usage.ts";
import { Checkpoint } from "../worktree.ts";
import { approvalEvents } from "./approval.ts";
import { type Dated, type EventOf, fact } from "./catalogue.ts";
import { contextEvents } from "./context.ts";
import { PublicText } from "./public-text.ts";
import { timerEvents } from "./timer.ts";

/** Each move from waiting to runnable is a work item with its own number. */
const WorkItem = z.object({
  item: Count,
  queued: z.boolean().describe("True when the run must first get one of its agent's slots."),
});

const Command = z.object({ commandId: Id.describe("A command with a known id is ignored.") });

export const Steering = Command.extend({ text: z.string() });
export type Steering = z.infer<typeof Steering>;

export const Delegation = z.object({
  callId: z.string(),
  childRunId: Id,
  detached: z.boolean().describe("True when the run does not wait for it."),
  agent: Agent,
  task: z.string(),
  mode: Mode,
  terms: RunTerms,
});
export type Delegation = z.infer<typeof Delegation>;

const Ending = RunIdentity.extend({
  ...RunResult.shape,
  model: z.string(),
  settlesWork: z.boolean().describe("True exactly once for the work that was asked for."),
});

/** Anyone may append these at any time; the fold decides what they mean. */
const commandEvents = {
  "run.steered": { description: "A message is queued for the next turn.", data: Steering, published: Command },
  "run.pause_requested": fact("The run is to pause at its next turn.", Command),
  "run.resume_requested": fact("The run is to go on.", Command),
  "run.compact_requested": fact("The run is to summarise its older turns at the next one.", Command),
  "subagent.finished": {
    description: "A subagent's chain ended. The command's id is its run's.",
    data: Command.extend(
      RunResult.pick({ status: true, answer: true, failure: true, total: true, workedMs: true }).shape,
    ),
    published: Command,
  },
  "run.stop_requested": fact("The run is to end now.", Command.extend({ only: z.boolean() })),
};

const lifecycleEvents = {
  "run.requested": {
    description: "A run was asked for.",
    data: RunRequest.extend({
      ...WorkItem.shape,
      held: z.boolean().optional().describe("True when a pause of its agent holds it back."),
    }),
    published: RunIdentity.extend({ ...WorkItem.shape, task: PublicText }),
  },
  "run.admitted": fact("A queued run got one of its agent's slots.", WorkItem),
  "run.claimed": {
    description: "A worker took the run. A higher epoch fences every earlier owner.",
    data: z.object({ epoch: Count, workerId: Id, host: z.string(), pid: Count, logPath: z.string().optional() }),
  },
  "run.started": {
    description: "The run is set up, and its first model call follows.",
    data: RunSetup,
    published: RunSetup.pick({ workdir: true }),
  },
  "run.waiting": fact(
    "The run gave up its worker until something happens.",
    z.object({ item: Count, reason: WaitReason }),
  ),
  "run.woken": fact("A waiting run can go on.", WorkItem),
  "run.liveness_changed": fact("The run's liveness changed.", z.object({ liveness: Liveness })),
  "run.restarted": fact(
    "The run used its turns, and a continuation takes over.",
    z.object({ runId: Id, attempt: Count, childRunId: Id, restartsLeft: Count }),
  ),
  "subagent.requested": {
    description: "The run delegated a task.",
    data: Delegation,
    published: Delegation.pick({ childRunId: true, agent: true, detached: true }),
  },
  PushDecided: fact(
    "The git gateway ruled on a push. The code host may still refuse one that is allowed.",
    Push.extend({ verdict: z.enum(["allowed", "denied", "held"]), reason: z.string() }),
  ),
  "run.purged": {
    description: "Stands in the place of a purged run's steps.",
    data: RunLog.pick({ childRunId: true, subagents: true, startedAt: true, purgedAt: true }),
  },
  AgentRunCompleted: {
    description: "The run ended. Every run has exactly one.",
    data: Ending,
    published: Ending.extend({ answer: PublicText }),
  },
};

const stepEvents = {
  "adapter.started": {
    description: "An outside agent's program is ready, with a new conversation or the one that it had.",
    data: z.object({ pid: Count, logPath: z.string(), sessionId: z.string() }),
  },
  "adapter.out_of_turns": {
    description: "An outside agent stopped at a turn limit of its own, which counts as the run's.",
    data: z.object({}),
  },
  "model.spent": {
    description:
      "A model call that is not a turn: an outside agent's that broke off or was for a title, or one for embeddings.",
    data: z.object({ usage: Usage, costCents: CostCents, elapsedMs: Count, embeddingModel: z.string().optional() }),
  },
  "steering.delivered": {
    description: "Queued messages entered the conversation.",
    data: z.object({ messages: z.array(Steering) }),
  },
  "advice.given": {
    description: "Stint told the model something.",
    data: z.object({
      kind: z.enum(["softBudget", "turnWarning", "finale", "loop", "truncated", "nudge", "wrapUp", "push"]),
      text: z.string(),
    }),
  },
  "model.replied": {
    description: "The model finished a reply.",
    data: z.object({
      parts: z.array(ReplyPart),
      truncated: z.boolean(),
      finale: z.boolean().optional().describe("True for the forced finale, which is not a turn."),
      goesOn: z.boolean().optional().describe("True when an outside agent went on after a reply with no call."),
      heard: Count.optional().describe("How many of the messages that awaited an outside agent it was prompted with."),
      usage: Usage,
      costCents: CostCents,
      elapsedMs: Count,
      requestDigest: RequestDigest.optional(),
    }),
    published: z.object({ usage: Usage, costCents: CostCents, elapsedMs: Count }),
    step: true,
  },
  "model.failed": {
    description: "A model call gave no usable reply.",
    data: z.object({
      kind: z.enum([...ModelFailureKind.options, "interrupted"]),
      code: z.string(),
      message: z.string(),
      windowTokens: Count.optional(),
      retryAt: Timestamp.optional().describe("When the call is made again, after a back-off."),
      elapsedMs: Count.describe("The call and the back-off after it."),
      requestDigest: RequestDigest.optional().describe("Absent when the call was for a summary."),
      spent: z
        .object({ usage: Usage, costCents: CostCents })
        .optional()
        .describe("An estimate, for a reply that had begun."),
    }),
    published: z.object({ kind: z.string(), code: z.string(), retryAt: Timestamp.optional() }),
    step: true,
  },
  "tool.started": {
    description: "A tool call is about to run. Unless it is repeatable, it never runs again.",
    data: z.object({ callId: z.string(), name: z.string(), repeatable: z.boolean() }),
    published: z.object({ callId: z.string(), name: z.string() }),
    step: true,
  },
  "tool.completed": {
    description: "A tool call has its result.",
    data: ToolResult.extend({
      callId: z.string(),
      name: z.string(),
      elapsedMs: Count,
      lost: z.boolean().optional().describe("True when its worker died, so that the outcome is unknown."),
      denied: DeniedCall.optional(),
      sandboxViolation: z.string().optional().describe("What the sandbox seems to have stopped."),
    }),
    published: z.object({ callId: z.string(), name: z.string(), isError: z.boolean(), elapsedMs: Count }),
    step: true,
  },
  "files.checkpointed": {
    description: "The worktree was recorded, at the start or after a turn that may have changed it.",
    data: z.object({
      checkpoint: Checkpoint.optional(),
      problem: z.string().optional().describe("Why there is none."),
    }),
  },
  "deliverable.submitted": {
    description: "The model handed in what its mode owes. The ending carries it.",
    data: z.object({ deliverable: Deliverable }),
  },
  "silence.noticed": {
    description: "The run has been silent for half its time-out (stalled), all of it (expired), or spoke again (over).",
    data: z.object({ stage: z.enum(["stalled", "expired", "over"]), silentMs: Count }),
  },
} as const;

export const runEvents = {
  ...commandEvents,
  ...lifecycleEvents,
  ...stepEvents,
  ...contextEvents,
  ...timerEvents,
  ...approvalEvents,
};

export type NewRunEvent = EventOf<typeof runEvents>;
export type RunEvent = Dated<NewRunEvent>;
export type RunCommand = EventOf<typeof commandEvents> | Extract<NewRunEvent, { type: "approval.answered" }>;
export type RunData<Type extends RunEvent["type"]> = Extract<RunEvent, { type: Type }>["data"];
