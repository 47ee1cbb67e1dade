import { StintError } from "../../schemas/errors.ts";
import type { NewPipelineEvent, PipelineData } from "../../schemas/events/pipeline.ts";
import { type Fault, PipelineIdentity } from "../../schemas/pipeline.ts";
import { MAX_ITEMS, type Step } from "../../schemas/settings/pipelines.ts";
import { settleApproval } from "./attempt-end.ts";
import { startAttempt } from "./attempt-start.ts";
import { type Attempt, hasEnded, type PipelineContext, pipelineOf, requestOf, stateOf, stepOf } from "./context.ts";
import { stepsBefore } from "./definition.ts";
import { evaluate, holds, parseBare, renderValue, renderValues, type Scope } from "./expression.ts";
import { isOpen, pipelineEntity, type PipelineRun } from "./machine.ts";
import { scopeOf } from "./report.ts";

const MAX_PARALLEL = 4;

/** `first`, and then all that follows from it, for one commit. The advancer keeps no progress of its own. */
export function advance(run: PipelineRun, now: string, first: NewPipelineEvent[] = []): NewPipelineEvent[] {
  const all: NewPipelineEvent[] = [];
  let state = run;
  let events = first;
  do {
    all.push(...events);
    state = events.reduce((before, event) => pipelineEntity.evolve(before, { ...event, at: now }), state);
    events = isOpen(state) ? next(state.context, now) : [];
  } while (events.length > 0);
  return all;
}

function next(run: PipelineContext, now: string): NewPipelineEvent[] {
  const { steps, timeout_seconds } = pipelineOf(run);
  if (run.isOverdue && !run.stop) {
    const message = `The run took more than ${timeout_seconds} s. Raise the pipeline's timeout_seconds.`;
    return [{ type: "pipeline.stopping", data: { status: "failed", fault: { code: "timed_out", message } } }];
  }
  const names = Object.keys(steps);
  return (
    firstDue(run.active, (attempt) => nextForAttempt(run, attempt, now)) ??
    firstDue(names, (name) => nextForStep(run, name, now)) ??
    (names.every((name) => hasEnded(stateOf(run, name))) ? end(run) : [])
  );
}

function firstDue<Each>(
  all: readonly Each[],
  decide: (each: Each) => NewPipelineEvent[],
): NewPipelineEvent[] | undefined {
  for (const each of all) {
    const events = decide(each);
    if (events.length > 0) return events;
  }
  return undefined;
}

function nextForAttempt(run: PipelineContext, attempt: Attempt, now: string): NewPipelineEvent[] {
  const { attemptId, step, index, kind, isDue, awaitsRetry, interruption, answer } = attempt;
  if (awaitsRetry) return isDue && !run.stop ? startAttempt(run, step, index, now) : [];
  if (!interruption && !answer && (isDue || run.stop))
    return [{ type: "pipeline.attempt_interrupted", data: { attemptId, timedOut: !run.stop } }];
  return kind === "approval" ? settleApproval(run, attempt, now) : [];
}

function nextForStep(run: PipelineContext, name: string, now: string): NewPipelineEvent[] {
  const state = stateOf(run, name);
  if (hasEnded(state)) return [];
  const step = stepOf(run, name);
  if (state.status === "pending") {
    if (run.stop) return [endStep(run, name, { status: "cancelled" })];
    return (step.needs ?? []).every((need) => hasEnded(stateOf(run, need))) ? [openStep(run, name, step)] : [];
  }
  const active = run.active.filter((attempt) => attempt.step === name && !(run.stop && attempt.awaitsRetry));
  const index = run.stop ? undefined : state.queue[0];
  if (index === undefined) return active.length === 0 ? [endStep(run, name, outcomeOfTasks(run, name))] : [];
  return active.length < (step.max_parallel ?? MAX_PARALLEL) ? startAttempt(run, name, index, now) : [];
}

type StepEnding = Pick<PipelineData<"PipelineStepCompleted">, "status" | "fault">;

function endStep(run: PipelineContext, step: string, ending: StepEnding): NewPipelineEvent {
  return { type: "PipelineStepCompleted", data: { pipeline: requestOf(run).pipeline, step, ...ending } };
}

function openStep(run: PipelineContext, name: string, step: Step): NewPipelineEvent {
  const succeeded = (need: string): boolean =>
    ["completed", "failed"].includes(stateOf(run, need).status) && !hasFailed(run, need);
  const failure = [...stepsBefore(pipelineOf(run), name)].some((before) => hasFailed(run, before));
  const scope = { ...scopeOf(run), failure, success: !failure && (step.needs ?? []).every(succeeded) };
  try {
    if (!(scope.success || looksAtStatus(step)) || !holds(step.if, scope))
      return endStep(run, name, { status: "skipped" });
    return { type: "pipeline.step_started", data: { step: name, items: itemsOf(step, scope) } };
  } catch (error) {
    return endStep(run, name, { status: "failed", fault: faultOf(error) });
  }
}

/** Such a condition decides by itself what a failure before it means. */
function looksAtStatus({ if: condition }: Step): boolean {
  if (typeof condition !== "string") return false;
  const { callsStatusFunction, paths } = parseBare(condition);
  return callsStatusFunction || paths.some(([name, , field]) => name === "steps" && field === "status");
}

function itemsOf({ for_each: list }: Step, scope: Scope): unknown[] | undefined {
  if (list === undefined) return undefined;
  const items = typeof list === "string" ? evaluate(parseBare(list), scope) : renderValue(list, scope);
  if (Array.isArray(items) && items.length <= MAX_ITEMS) return items;
  const message = Array.isArray(items)
    ? `for_each gave ${items.length} items, and may have ${MAX_ITEMS}. Give each item more to do.`
    : `for_each gave ${JSON.stringify(items).slice(0, 60)}, which is not a list. Read a step's output, or use fromJSON().`;
  throw new StintError("invalid", "for_each_invalid", message);
}

function outcomeOfTasks(run: PipelineContext, name: string): StepEnding {
  const { tasks = [] } = stateOf(run, name);
  const failed = tasks.filter(({ status }) => status === "failed");
  if (tasks.some(({ status }) => status !== "completed" && status !== "failed")) return { status: "cancelled" };
  const fault = failed[0]?.result?.fault;
  if (!fault) return { status: "completed" };
  const count = stepOf(run, name).for_each ? `${failed.length} of ${tasks.length} items failed. The first: ` : "";
  return { status: "failed", fault: { code: fault.code, message: count + fault.message } };
}

function hasFailed(run: PipelineContext, name: string): boolean {
  return stateOf(run, name).status === "failed" && !stepOf(run, name).continue_on_failure;
}

function end(run: PipelineContext): NewPipelineEvent[] {
  const request = requestOf(run);
  const data = { ...PipelineIdentity.parse(request), total: run.spend, ...(run.stop ?? outcomeOfSteps(run)) };
  const refs = request.credentialRef ? [request.credentialRef] : [];
  return [
    { type: "PipelineRunCompleted", data },
    ...(refs.length > 0 ? [{ type: "keys.released", data: { refs } } as const] : []),
  ];
}

function outcomeOfSteps(
  run: PipelineContext,
): Pick<PipelineData<"PipelineRunCompleted">, "status" | "fault" | "output"> {
  const { steps, output } = pipelineOf(run);
  const failed = Object.keys(steps).find((name) => hasFailed(run, name));
  if (failed) {
    const { code = "step_failed", message = "" } = stateOf(run, failed).fault ?? {};
    return { status: "failed", fault: { code, message: `The step ${failed} failed. ${message}` } };
  }
  try {
    return { status: "completed", output: output && renderValues(output, scopeOf(run)) };
  } catch (error) {
    return { status: "failed", fault: faultOf(error) };
  }
}

function faultOf(error: unknown): Fault {
  if (error instanceof StintError) return { code: error.code, message: error.message };
  throw error;
}
