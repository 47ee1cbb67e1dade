import type { PipelineData, PipelineEvent } from "../../schemas/events/pipeline.ts";
import { addSpend, noSpend } from "../run/spend.ts";
import {
  type Attempt,
  attemptAtWork,
  deadlineTimerOf,
  type PipelineContext,
  pipelineOf,
  requestOf,
  stateOf,
  type StepState,
  stepOf,
  type Task,
  timerOf,
} from "./context.ts";
import { stepsBefore } from "./definition.ts";

type Changes = Partial<PipelineContext>;

/** What an event changes in a pipeline run's context, once the machine has accepted it. */
export function changesFor(run: PipelineContext, event: PipelineEvent): Changes {
  switch (event.type) {
    case "PipelineRunStarted":
      return { request: event.data, startedAt: event.at };
    case "pipeline.step_started":
      return stepStarted(run, event.data, event.at);
    case "pipeline.attempt_started":
      return attemptStarted(run, event.data);
    case "pipeline.attempt_interrupted":
      return withAttempt(run, ({ attemptId }) => attemptId === event.data.attemptId, { interruption: event.data });
    case "approval.answered":
      return withAttempt(run, ({ attemptId, answer }) => attemptId === event.data.approvalId && !answer, {
        answer: event.data,
      });
    case "timer.fired":
      return event.data.timerId === deadlineTimerOf(run)
        ? { isOverdue: true }
        : withAttempt(run, (attempt) => timerOf(attempt) === event.data.timerId, { isDue: true });
    case "pipeline.attempt_ended":
      return attemptEnded(run, event.data);
    case "PipelineStepCompleted": {
      const { step, status, fault } = event.data;
      const active = run.active.filter((attempt) => attempt.step !== step);
      const tasks = stateOf(run, step).tasks?.map(cancelledUnlessEnded);
      return { active, ...withStep(run, step, { status, fault, tasks, queue: [], endedAt: event.at }) };
    }
    case "pipeline.stopping":
      return { stop: event.data };
    case "PipelineRunCompleted":
      return { ending: { ...event.data, at: event.at } };
    case "pipeline.retried":
      return retried(run, event.data);
    default:
      return {};
  }
}

function withStep(run: PipelineContext, name: string, changes: Partial<StepState>): Changes {
  return { steps: new Map(run.steps).set(name, { ...stateOf(run, name), ...changes }) };
}

function withAttempt(run: PipelineContext, isIt: (attempt: Attempt) => boolean, changes: Partial<Attempt>): Changes {
  return { active: run.active.map((attempt) => (isIt(attempt) ? { ...attempt, ...changes } : attempt)) };
}

function withTask({ tasks = [] }: StepState, index: number, change: (task: Task) => Partial<Task>): readonly Task[] {
  const task = tasks[index];
  return task ? tasks.with(index, { ...task, ...change(task) }) : tasks;
}

function cancelledUnlessEnded(task: Task): Task {
  return task.status === "pending" || task.status === "running" ? { ...task, status: "cancelled" } : task;
}

/** After a retry, the items that completed are kept, as long as they are the same. */
function stepStarted(
  run: PipelineContext,
  { step, items }: PipelineData<"pipeline.step_started">,
  at: string,
): Changes {
  const earlier = stateOf(run, step).tasks ?? [];
  const tasks = (items ?? [undefined]).map((item, index): Task => {
    const task = earlier[index];
    if (task?.status === "completed" && JSON.stringify(task.item) === JSON.stringify(item)) return task;
    return { item, status: "pending", failures: 0, attempts: task?.attempts ?? 0, spend: task?.spend ?? noSpend(true) };
  });
  const queue = tasks.flatMap(({ status }, index) => (status === "pending" ? index : []));
  return withStep(run, step, { status: "running", tasks, queue, startedAt: at });
}

function attemptStarted(run: PipelineContext, attempt: Attempt): Changes {
  const { step, index, attemptId } = attempt;
  const state = stateOf(run, step);
  return {
    active: [...run.active.filter((other) => other.step !== step || other.index !== index), attempt],
    ...withStep(run, step, {
      queue: state.queue[0] === index ? state.queue.slice(1) : state.queue,
      tasks: withTask(state, index, ({ attempts }) => ({ status: "running", attempts: attempts + 1, attemptId })),
    }),
  };
}

function attemptEnded(
  run: PipelineContext,
  { attemptId, result, retryAt }: PipelineData<"pipeline.attempt_ended">,
): Changes {
  const attempt = attemptAtWork(run, attemptId);
  if (!attempt) return {};
  const { step, index, kind } = attempt;
  const { spend: spent = noSpend(true) } = result;
  const tasks = withTask(stateOf(run, step), index, ({ failures, spend }) => ({
    result,
    status: retryAt ? "running" : result.status,
    failures: failures + (result.status === "failed" ? 1 : 0),
    spend: addSpend(spend, spent),
  }));
  const others = run.active.filter((other) => other !== attempt);
  return {
    spend: addSpend(run.spend, spent),
    active: retryAt ? [...others, { attemptId, step, index, kind, awaitsRetry: true }] : others,
    ...withStep(run, step, { tasks }),
  };
}

/** What completed stays, unless it came after a step that is done again, as a clean-up or an alarm does. */
function retried(run: PipelineContext, caller: PipelineData<"pipeline.retried">): Changes {
  const isUnfinished = (name: string): boolean => {
    const { status } = stateOf(run, name);
    return status === "cancelled" || (status === "failed" && !stepOf(run, name).continue_on_failure);
  };
  const steps = [...run.steps].map(([name, state]): [string, StepState] => {
    const follows = [...stepsBefore(pipelineOf(run), name)].some(isUnfinished);
    if (!follows && !isUnfinished(name)) return [name, state];
    const reopened = (task: Task): Task =>
      task.status === "completed" && !follows ? task : { ...task, status: "pending", result: undefined };
    return [name, { status: "pending", queue: [], tasks: state.tasks?.map(reopened) }];
  });
  const { askedBy, credentialRef, git } = caller;
  const request = { ...requestOf(run), askedBy, credentialRef, git };
  return { request, steps: new Map(steps), round: run.round + 1, isOverdue: false, stop: undefined, ending: undefined };
}
