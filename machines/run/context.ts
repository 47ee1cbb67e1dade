import type { ToolCall } from "../../schemas/conversation.ts";
import type { Approval, ApprovalAnswer } from "../../schemas/events/approval.ts";
import type { Delegation, RunCommand, RunData, Steering } from "../../schemas/events/run.ts";
import type { Deliverable } from "../../schemas/mode.ts";
import type { RunFailure, RunRequest, RunSetup } from "../../schemas/run.ts";
import type { Spend } from "../../schemas/usage.ts";
import type { HeldPush } from "./held-pushes.ts";
import type { Tail } from "./prior-tail.ts";
import { noSpend } from "./spend.ts";

export type AdviceKind = RunData<"advice.given">["kind"];

/** A call that the model made and that has no result yet. */
export interface OpenCall {
  call: ToolCall;
  /** Set once it may have had an effect. */
  started?: { repeatable: boolean };
  /** The request that it waits for. Later calls wait behind it. */
  approval?: Approval;
  isApproved?: true;
  /** The attached subagent that it waits for. Later calls go ahead. */
  subagentId?: string;
}

export interface Subagent extends Delegation {
  result?: RunData<"subagent.finished">;
}

/** Model calls that have failed one after another. */
export interface Outage {
  attempts: number;
  lastedMs: number;
  retryAt?: string;
}

/** What was asked of a run from outside. Commands only ever change this, so they commute with the owner's events. */
export interface Inbox {
  commandIds: readonly string[];
  steering: readonly Steering[];
  /** Pauses and resumes, of which the last one counts. */
  pauses: readonly Extract<RunCommand, { type: "run.pause_requested" | "run.resume_requested" }>[];
  /** The first answer to the open request for approval. */
  answer?: ApprovalAnswer;
  /** The requests for approval whose timers have fired. */
  expired?: readonly string[];
  compact?: RunData<"run.compact_requested">;
  stop?: RunData<"run.stop_requested"> & { at: string };
}

export interface RunContext {
  request?: RunRequest;
  setup?: RunSetup;
  /** The number of the current work item. */
  item: number;
  runnableSince?: string;
  /** The latest claim. `released` tells an owner that let go from one that was lost. */
  owner?: RunData<"run.claimed"> & { released?: true };
  takeOversWithoutProgress: number;
  inbox: Inbox;
  steeringDelivered: readonly string[];
  advised: readonly AdviceKind[];
  spend: Spend;
  subagents: readonly Subagent[];
  /** How many approvals it has asked for. */
  approvals: number;
  heldPushes?: readonly HeldPush[];
  deliverable?: Deliverable;
  /** Set while it waits for subagents, whose time counts as its own. */
  waitingSince?: string;
  elapsedMs: number;
  /** Attempts that ended, well or badly. */
  modelCalls: number;
  endpointHasAnswered: boolean;
  outage?: Outage;
  openCalls: readonly OpenCall[];
  /** True when its copy of the files may differ from the last checkpoint. */
  needsCheckpoint?: boolean;
  /** What an outside agent calls its conversation. */
  sessionId?: string;
  /** Set once an outside agent has stopped at a turn limit of its own. */
  isOutOfTurns?: true;
  /** Steering and advice that await an outside agent's next prompt. */
  untold: readonly string[];
  /** Approved after its outside agent was stopped. The next reply may repeat it without asking. */
  approvedCall?: ToolCall;
  /** The model's last words. */
  answer: string;
  /** Replies in a row that were cut at the output limit and called no tool. */
  cutReplies: number;
  tail: Tail;
  pinned?: string;
  /** The result of a shell run's one call. */
  shellResult?: RunData<"tool.completed">;
  /** Set when the run cannot go on. */
  failure?: RunFailure;
  childRunId?: string;
  result?: RunData<"AgentRunCompleted">;
}

export const emptyContext: RunContext = {
  item: 0,
  takeOversWithoutProgress: 0,
  inbox: { commandIds: [], steering: [], pauses: [] },
  steeringDelivered: [],
  advised: [],
  spend: noSpend(true),
  subagents: [],
  approvals: 0,
  elapsedMs: 0,
  modelCalls: 0,
  endpointHasAnswered: false,
  openCalls: [],
  untold: [],
  answer: "",
  cutReplies: 0,
  tail: [],
};

export function requestIn({ request }: RunContext): RunRequest {
  if (!request) throw new Error("The run has not been requested.");
  return request;
}

export function setupIn({ setup }: RunContext): RunSetup {
  if (!setup) throw new Error("The run has not started.");
  return setup;
}

export function isPaused({ inbox }: RunContext): boolean {
  return inbox.pauses.at(-1)?.type === "run.pause_requested";
}
