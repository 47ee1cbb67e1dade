import { StintError } from "../../schemas/errors.ts";
import type { Errand, NewPipelineEvent } from "../../schemas/events/pipeline.ts";
import type { WorkRequest } from "../../schemas/events/work.ts";
import { Name } from "../../schemas/names.ts";
import type { StepKind } from "../../schemas/pipeline.ts";
import type { Step } from "../../schemas/settings/pipelines.ts";
import { deriveId } from "../derive-id.ts";
import {
  homeSpaceOf,
  lentBy,
  type PipelineContext,
  requestOf,
  stateOf,
  stepOf,
  type Task,
  timerOf,
} from "./context.ts";
import { kindOf } from "./definition.ts";
import { renderText, renderValues, type Scope } from "./expression.ts";
import { scopeOf } from "./report.ts";

const SHELL_SECONDS = 3600;
const SHELL_OUTPUT_CHARS = 400_000;
/** Linux takes 128 KiB in one variable, and a request with all of them has to fit in one message. */
const MAX_VARIABLE_BYTES = 120_000;
const MAX_ENVIRONMENT_BYTES = 400_000;

const ID_PREFIXES: Record<StepKind, string> = {
  agent: "run",
  shell: "run",
  approval: "appr",
  message: "msg",
  pipeline: "pipe",
};

type Work = Pick<WorkRequest, "task"> & Partial<WorkRequest>;

interface Start {
  run: PipelineContext;
  name: string;
  step: Step;
  index: number;
  task: Task | undefined;
  attemptId: string;
  scope: Scope;
  dueAt: string | undefined;
}

export function timeAfter(now: string, seconds: number): string {
  return new Date(Date.parse(now) + seconds * 1000).toISOString();
}

/** The next attempt at one of a step's tasks. It shares its commit with the request for its work, so it starts once. */
export function startAttempt(run: PipelineContext, name: string, index: number, now: string): NewPipelineEvent[] {
  const step = stepOf(run, name);
  const kind = kindOf(step);
  const task = stateOf(run, name).tasks?.[index];
  const attemptId = deriveId(
    ID_PREFIXES[kind],
    requestOf(run).pipelineRunId,
    name,
    `${run.round}.${index}.${task?.attempts}`,
  );
  // A command's own limit does not count the wait for a worker, and keeps the output so far.
  const dueAt = step.timeout_seconds && kind !== "shell" ? timeAfter(now, step.timeout_seconds) : undefined;
  const start = { run, name, step, index, task, attemptId, dueAt, scope: { ...scopeOf(run), item: task?.item, index } };
  const data = { attemptId, step: name, index, kind };
  try {
    return [
      { type: "pipeline.attempt_started", data: { ...data, errand: errandOf(start) } },
      ...requestsOf(kind, start),
      ...(dueAt ? [{ type: "timer.set", data: { timerId: timerOf(data), dueAt, isLimit: true } } as const] : []),
    ];
  } catch (error) {
    if (!(error instanceof StintError)) throw error;
    const fault = { code: error.code, message: error.message };
    return [
      { type: "pipeline.attempt_started", data },
      {
        type: "pipeline.attempt_ended",
        data: { attemptId, result: { status: "failed", answer: "", delivered: false, fault } },
      },
    ];
  }
}

function errandOf({ step, scope }: Start): Errand | undefined {
  if (step.message) return { kind: "message", text: renderText(step.message, scope) };
  return step.pipeline
    ? { kind: "pipeline", pipeline: step.pipeline, inputs: renderValues(step.inputs ?? {}, scope) }
    : undefined;
}

function requestsOf(kind: StepKind, start: Start): NewPipelineEvent[] {
  if (kind === "agent") return [work(start, forAgent(start))];
  if (kind === "shell") return [work(start, forShell(start))];
  if (kind !== "approval") return [];
  const { run, name, step, scope, attemptId: approvalId, dueAt: expiresAt } = start;
  const { pipeline, askedBy: requestedBy } = requestOf(run);
  const detail = renderText(step.approval ?? "", scope);
  const title = `The pipeline ${pipeline} waits at its step ${name}.`;
  return [{ type: "ApprovalRequested", data: { approvalId, title, detail, requestedBy, expiresAt } }];
}

/** Each task has a space of its own, so that one agent can do several at once. All of them share the run's place. */
function work({ run, name, step, index, attemptId }: Start, rest: Work): NewPipelineEvent {
  const { pipelineRunId, pipeline, place, git } = requestOf(run);
  const data: WorkRequest = {
    runId: attemptId,
    spaceId: deriveId("space", pipelineRunId, name, String(index)),
    title: `${pipeline}: ${name}${step.for_each ? ` ${index + 1}` : ""}`,
    place: lentBy(homeSpaceOf(pipelineRunId), place),
    wake: { reason: "pipelineStep", pipelineRunId },
    askedBy: `pipeline ${pipeline}`,
    steers: false,
    automatic: false,
    git,
    ...rest,
  };
  return { type: "work.requested", data };
}

function forAgent({ run, step, task: earlier, scope }: Start): Work {
  const { credentialRef, fallbackModel } = requestOf(run);
  const agent = (step.agent && renderText(step.agent, scope)) || undefined;
  const prompt = renderText(step.prompt ?? "", scope);
  if (agent && !Name.safeParse(agent).success)
    refuse("agent_unknown", `There is no agent "${agent.slice(0, 64)}". Mend the step's agent.`);
  if (!prompt.trim()) refuse("prompt_missing", "The prompt came out empty. Check the values that it reads.");
  const task = [
    prompt,
    step.output_schema &&
      `End with a fenced block of JSON that fits this JSON Schema:\n${JSON.stringify(step.output_schema)}`,
    earlier?.result?.fault && `An earlier attempt failed: ${earlier.result.fault.message}`,
  ];
  return { task: task.filter(Boolean).join("\n\n"), agent, mode: step.mode ?? "chat", credentialRef, fallbackModel };
}

function forShell({ step, scope }: Start): Work {
  const variables = Object.entries(step.env ?? {}).map(
    ([name, value]) => [name, renderText(String(value), scope)] as const,
  );
  const bytesOf = (text: string): number => new TextEncoder().encode(text).length;
  for (const [name, value] of variables) {
    if (value.includes("\0"))
      refuse("env_invalid", `${name} holds a NUL, which no variable can. Pass it through toJSON().`);
    if (bytesOf(value) > MAX_VARIABLE_BYTES)
      refuse("env_invalid", `${name} has more than ${MAX_VARIABLE_BYTES} bytes. Pass it in a file.`);
  }
  if (bytesOf(JSON.stringify(variables)) > MAX_ENVIRONMENT_BYTES)
    refuse(
      "env_invalid",
      `The variables have more than ${MAX_ENVIRONMENT_BYTES} bytes together. Pass the large ones in files.`,
    );
  const exactOutput = {
    reduce_output: false,
    max_result_chars: SHELL_OUTPUT_CHARS,
    max_process_chars: SHELL_OUTPUT_CHARS,
    attachments: false,
  };
  const timeout_seconds = step.timeout_seconds ?? SHELL_SECONDS;
  return {
    task: step.shell ?? "",
    shell: true,
    settings: { ...exactOutput, timeout_seconds, env: Object.fromEntries(variables) },
  };
}

function refuse(code: string, message: string): never {
  throw new StintError("invalid", code, message);
}
