import type { ApprovalAnswer } from "../../schemas/events/approval.ts";
import type { PipelineData } from "../../schemas/events/pipeline.ts";
import type { AttemptResult, Fault, PipelineRequest, StepStatus } from "../../schemas/pipeline.ts";
import type { Place } from "../../schemas/run.ts";
import type { Pipeline, Step } from "../../schemas/settings/pipelines.ts";
import type { Spend } from "../../schemas/usage.ts";
import { deriveId } from "../derive-id.ts";
import { noSpend } from "../run/spend.ts";
import { findPipeline, own } from "./definition.ts";

/** The work on one item of a step. A step without for_each has one. */
export interface Task {
  item?: unknown;
  attempts: number;
  /** Failed attempts since the start or the last `stint pipeline retry`. */
  failures: number;
  attemptId?: string;
  /** Of the last attempt that ended. */
  result?: AttemptResult;
  status: Exclude<StepStatus, "skipped">;
  spend: Spend;
}

export interface StepState {
  status: StepStatus;
  /** Absent until the step has started. */
  tasks?: readonly Task[];
  /** The tasks that have yet to start, by index. */
  queue: readonly number[];
  fault?: Fault;
  startedAt?: string;
  endedAt?: string;
}

export interface Attempt extends PipelineData<"pipeline.attempt_started"> {
  interruption?: { timedOut: boolean };
  answer?: ApprovalAnswer;
  /** Set when it has failed, and only keeps its place until the next attempt. */
  awaitsRetry?: true;
  /** Its time-out has come, or else the time for its retry. */
  isDue?: true;
}

export interface PipelineContext {
  request?: PipelineRequest;
  startedAt?: string;
  /** How often the run has been retried. */
  round: number;
  steps: ReadonlyMap<string, StepState>;
  /** Bounded by the steps' max_parallel, so that a decision costs the same however many items there are. */
  active: readonly Attempt[];
  spend: Spend;
  isOverdue: boolean;
  stop?: PipelineData<"pipeline.stopping">;
  ending?: PipelineData<"PipelineRunCompleted"> & { at: string };
}

export const emptyContext: PipelineContext = {
  round: 0,
  steps: new Map(),
  active: [],
  spend: noSpend(true),
  isOverdue: false,
};

const PENDING: StepState = { status: "pending", queue: [] };

export function requestOf({ request }: PipelineContext): PipelineRequest {
  if (!request) throw new Error("The pipeline run has not started.");
  return request;
}

export function pipelineOf(run: PipelineContext): Pipeline {
  const { definitions, pipeline } = requestOf(run);
  return findPipeline(definitions, pipeline);
}

export function stepOf(run: PipelineContext, name: string): Step {
  return own(pipelineOf(run).steps, name) ?? {};
}

export function stateOf({ steps }: PipelineContext, name: string): StepState {
  return steps.get(name) ?? PENDING;
}

export function hasEnded({ status }: StepState): boolean {
  return status !== "pending" && status !== "running";
}

/** An attempt that has not ended. */
export function attemptAtWork({ active }: PipelineContext, attemptId: string): Attempt | undefined {
  return active.find((attempt) => attempt.attemptId === attemptId && !attempt.awaitsRetry);
}

/** The id of the timer that an attempt is waiting for. */
export function timerOf({ attemptId, awaitsRetry }: Pick<Attempt, "attemptId" | "awaitsRetry">): string {
  return `${awaitsRetry ? "retry" : "timeout"}-${attemptId}`;
}

export function deadlineTimerOf({ round }: PipelineContext): string {
  return `deadline-${round}`;
}

/** The space that holds a pipeline run's messages, and whose folder its steps work in. */
export function homeSpaceOf(pipelineRunId: string): string {
  return deriveId("space", pipelineRunId);
}

/** The place as another space has it, which neither reclaims the copy nor makes it afresh once it is reclaimed. */
export function lentBy(spaceId: string, place: Place): Place {
  return place.kind === "copy" ? { ...place, lender: place.lender ?? spaceId } : place;
}
