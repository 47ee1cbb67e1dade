import type { Outcome, PipelineReport, StepReport } from "../../schemas/pipeline.ts";
import { PipelineIdentity } from "../../schemas/pipeline.ts";
import { addSpend, noSpend } from "../run/spend.ts";
import {
  homeSpaceOf,
  type PipelineContext,
  pipelineOf,
  requestOf,
  stateOf,
  type StepState,
  stepOf,
  type Task,
} from "./context.ts";
import { kindOf } from "./definition.ts";
import type { Scope } from "./expression.ts";
import type { PipelineRun } from "./machine.ts";

const NOT_STARTED: Task = { status: "pending", attempts: 0, failures: 0, spend: noSpend(true) };

function outcomeOf({ status, result, attemptId, attempts, spend }: Task): Outcome {
  return {
    status,
    answer: result?.answer ?? null,
    output: result?.output ?? null,
    delivered: result?.delivered ?? false,
    deliverable: result?.deliverable ?? null,
    runId: attemptId ?? null,
    runStatus: result?.runStatus ?? null,
    exitCode: result?.exitCode ?? null,
    error: result?.fault?.message ?? null,
    errorCode: result?.fault?.code ?? null,
    attempts,
    costCents: spend.costCents,
  };
}

function summaryOf(tasks: readonly Task[]): Outcome & Pick<StepReport, "items"> {
  const items = tasks.map((task) => ({ item: task.item, ...outcomeOf(task) }));
  return {
    ...outcomeOf(NOT_STARTED),
    answer: items.flatMap(({ answer }) => answer ?? []).join("\n\n"),
    output: items.map(({ output }) => output),
    delivered: items.every(({ delivered }) => delivered),
    attempts: items.reduce((sum, { attempts }) => sum + attempts, 0),
    costCents: tasks.reduce((sum, { spend }) => addSpend(sum, spend), noSpend(true)).costCents,
    items,
  };
}

/** A step that has ended keeps its state, so all that read it share one report. */
const reports = new WeakMap<StepState, StepReport>();

function stepReport(run: PipelineContext, name: string): StepReport {
  const state = stateOf(run, name);
  const known = reports.get(state);
  if (known) return known;
  const step = stepOf(run, name);
  const { status, tasks, fault, startedAt = null, endedAt = null } = state;
  const report = {
    kind: kindOf(step),
    needs: step.needs ?? [],
    ...(step.for_each && tasks ? summaryOf(tasks) : outcomeOf(tasks?.[0] ?? NOT_STARTED)),
    ...(fault && { error: fault.message, errorCode: fault.code }),
    status,
    startedAt,
    endedAt,
  };
  if (endedAt) reports.set(state, report);
  return report;
}

/** What a run's expressions can read. */
export function scopeOf(run: PipelineContext): Scope {
  const { inputs, event, pipeline: name, pipelineRunId: runId, trigger } = requestOf(run);
  return { inputs, event, pipeline: { name, runId, trigger }, steps: (step) => stepReport(run, step) };
}

/** Undefined for a run that does not exist. */
export function reportOnPipeline({ value: status, context: run }: PipelineRun): PipelineReport | undefined {
  if (status === "new") return undefined;
  const request = requestOf(run);
  const { ending, startedAt = "" } = run;
  return {
    ...PipelineIdentity.parse(request),
    ...run.spend,
    status,
    askedBy: request.askedBy,
    startedAt,
    endedAt: ending?.at ?? null,
    error: ending?.fault?.message ?? null,
    errorCode: ending?.fault?.code ?? null,
    spaceId: homeSpaceOf(request.pipelineRunId),
    inputs: request.inputs,
    output: ending?.output ?? null,
    approvals: run.active.flatMap(({ kind, attemptId: approvalId, step }) =>
      kind === "approval" ? { approvalId, step } : [],
    ),
    steps: Object.fromEntries(Object.keys(pipelineOf(run).steps).map((name) => [name, stepReport(run, name)])),
  };
}
