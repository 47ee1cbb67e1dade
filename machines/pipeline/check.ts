import { messageOf } from "../../schemas/errors.ts";
import type { Catalogue } from "../../schemas/events/catalogue.ts";
import { catalogues } from "../../schemas/events/entities.ts";
import type { Problem } from "../../schemas/explain.ts";
import { type StepKind, StepReport } from "../../schemas/pipeline.ts";
import { TimeoutSeconds } from "../../schemas/settings/output.ts";
import type { Pipeline, Step, Trigger } from "../../schemas/settings/pipelines.ts";
import type { WorkspaceSettings } from "../../schemas/settings/workspace.ts";
import { findAgent } from "../workspace/agents.ts";
import { choices, faultInInputs, KIND_KEYS, kindsOf, own, stepsBefore, subPipelinesOf } from "./definition.ts";
import { type Expression, expressionsIn, parseBare } from "./expression.ts";
import { validatorOf } from "./output-schema.ts";

const MAX_STEPS = 200;

/** These make a program or bash run their value before the command, and so before sandbox or guardrails see it. */
const RUNS_ITS_VALUE = /^((LD|DYLD)_\w*|GCONV_PATH|BASH_ENV|SHELLOPTS|BASHOPTS|PS4)$/;

const ONLY_FOR: Partial<Record<keyof Step, StepKind[]>> = {
  agent: ["agent"],
  mode: ["agent"],
  env: ["shell"],
  inputs: ["pipeline"],
  output_schema: ["agent", "shell", "pipeline"],
  retries: ["agent", "shell", "pipeline"],
  timeout_seconds: ["agent", "shell", "approval", "pipeline"],
};

type Path = PropertyKey[];
/** Each gives a reason, or throws one, when something is wrong at its path. */
type Check = [Path, () => string | false | undefined | void];

/** The first thing wrong with a workspace's pipelines that their schema cannot see. */
export function faultInPipelines(settings: WorkspaceSettings): Problem | undefined {
  for (const [name, pipeline] of Object.entries(settings.pipelines ?? {})) {
    for (const [where, check] of pipelineChecks(settings, name, pipeline)) {
      const path = ["pipelines", name, ...where];
      const reason = reasonOf(check);
      if (reason) return { path, message: `${path.join(".")}: ${reason.replace(/\.$/, "")}.` };
    }
  }
  return undefined;
}

function reasonOf(check: Check[1]): ReturnType<Check[1]> {
  try {
    return check();
  } catch (error) {
    return messageOf(error);
  }
}

function* pipelineChecks(settings: WorkspaceSettings, name: string, pipeline: Pipeline): Generator<Check> {
  const names = Object.keys(pipeline.steps);
  yield [["steps"], () => (names.length === 0 || names.length > MAX_STEPS) && `Give 1 to ${MAX_STEPS} steps`];
  for (const [stepName, step] of Object.entries(pipeline.steps)) {
    const twin = names.find((other) => other !== stepName && other.toLowerCase() === stepName.toLowerCase());
    yield [["steps", stepName], () => twin && `Expressions cannot tell it from ${twin}. Rename one of them`];
    const checks = [...shapeChecks(step), ...linkChecks(settings, name, pipeline, stepName, step)];
    for (const [path, check] of checks) yield [["steps", stepName, ...path], check];
  }
  const readable = { pipeline, steps: new Set(names), names: ["inputs", "event", "pipeline"] };
  for (const [key, value] of Object.entries(pipeline.output ?? {}))
    yield [["output", key], () => faultInReads(expressionsIn(value), readable)];
  for (const [index, trigger] of (pipeline.on ?? []).entries()) {
    for (const [path, check] of triggerChecks(pipeline, trigger)) yield [["on", index, ...path], check];
  }
}

function* shapeChecks(step: Step): Generator<Check> {
  const [kind, second] = kindsOf(step);
  yield [[], () => (!kind || second) && `Give a step exactly one of: ${Object.values(KIND_KEYS).join(", ")}`];
  for (const [key, kinds] of Object.entries(ONLY_FOR)) {
    const isMisplaced = step[key as keyof Step] !== undefined && kind !== undefined && !kinds.includes(kind);
    yield [[key], () => isMisplaced && `This is for ${kinds.join(" or ")} steps only. Remove it`];
  }
  yield [["max_parallel"], () => step.max_parallel !== undefined && !step.for_each && "This needs for_each. Remove it"];
  const isIdleDelay = step.retry_delay_seconds !== undefined && step.retries === undefined;
  yield [["retry_delay_seconds"], () => isIdleDelay && "This needs retries. Add that, or remove this"];
  yield [
    ["shell"],
    () =>
      step.shell?.includes("${{") &&
      'A value inside the command could be run as code. Put it under env, as in NAME: "${{ ... }}", and write "$NAME" here',
  ];
  const isTooLong = kind === "shell" && !TimeoutSeconds.optional().safeParse(step.timeout_seconds).success;
  yield [["timeout_seconds"], () => isTooLong && `A command may run for at most ${TimeoutSeconds.maxValue} seconds`];
  for (const name of Object.keys(step.env ?? {}))
    yield [["env", name], () => RUNS_ITS_VALUE.test(name) && "This variable can run code. Export it in the command"];
  yield [["output_schema"], () => void validatorOf(step)];
}

function* linkChecks(
  settings: WorkspaceSettings,
  name: string,
  pipeline: Pipeline,
  stepName: string,
  step: Step,
): Generator<Check> {
  const { pipelines = {} } = settings;
  const before = stepsBefore(pipeline, stepName);
  for (const [index, need] of (step.needs ?? []).entries())
    yield [["needs", index], () => !own(pipeline.steps, need) && noSuchStep(pipeline, need)];
  const inCycle = (): string[] => [...before].filter((other) => stepsBefore(pipeline, other).has(stepName));
  yield [["needs"], () => before.has(stepName) && `These steps form a cycle: ${inCycle().join(", ")}. Remove one need`];
  if (!step.agent?.includes("${{")) yield [["agent"], () => void findAgent("", settings, step.agent)];

  if (step.pipeline !== undefined) {
    const child = own(pipelines, step.pipeline);
    const isCycle = subPipelinesOf(pipelines, step.pipeline).has(name);
    yield [["pipeline"], () => !child && `There is no pipeline ${step.pipeline}. Choose one of ${choices(pipelines)}`];
    yield [["pipeline"], () => isCycle && `This is a cycle: ${name} would run itself without end. Remove the step`];
    yield [["inputs"], () => child && faultInInputs(child, step.inputs ?? {})];
  }

  const once = { pipeline, steps: before, names: ["inputs", "event", "pipeline"] };
  const perItem = { ...once, names: [...once.names, ...(step.for_each ? ["item", "index"] : [])] };
  for (const key of ["if", "for_each"] as const) {
    const value = step[key];
    yield [[key], () => faultInReads(typeof value === "string" ? [parseBare(value)] : expressionsIn(value), once)];
  }
  for (const key of ["prompt", "agent", "approval", "message", "inputs"] as const)
    yield [[key], () => faultInReads(expressionsIn(step[key]), perItem)];
  for (const [key, value] of Object.entries(step.env ?? {}))
    yield [["env", key], () => faultInReads(expressionsIn(value), perItem)];
}

function* triggerChecks(pipeline: Pipeline, trigger: Trigger): Generator<Check> {
  const { cron, event, webhook, timezone, if: filter } = trigger;
  const kinds = [cron, event, webhook].filter((each) => each !== undefined);
  yield [[], () => kinds.length !== 1 && "Give a trigger exactly one of: cron, event, webhook"];
  yield [["timezone"], () => timezone !== undefined && !cron && "This needs cron. Remove it"];
  yield [["if"], () => filter !== undefined && cron && "A schedule has nothing to filter. Put the condition on a step"];
  yield [
    ["event"],
    () => event !== undefined && !isPublic(event) && `There is no public event ${event}. See docs/events.md`,
  ];
  const readable = { pipeline, steps: new Set<string>(), names: ["event"] };
  yield [["if"], () => typeof filter === "string" && faultInReads([parseBare(filter)], readable)];
  yield [[], () => faultInInputs(pipeline, {}) && "A trigger gives no inputs, so give each input a default"];
}

function isPublic(type: string): boolean {
  return Object.values<Catalogue>(catalogues).some((events) => own(events, type)?.published);
}

function noSuchStep({ steps }: Pipeline, name: string): string {
  return `There is no step ${name}. Choose one of ${choices(steps)}`;
}

interface Readable {
  pipeline: Pipeline;
  steps: Set<string>;
  names: string[];
}

function faultInReads(expressions: Expression[], readable: Readable): string | undefined {
  return expressions
    .flatMap(({ paths }) => paths)
    .map((path) => faultInRead(path, readable))
    .find(Boolean);
}

function faultInRead([name = "", key, field]: string[], { pipeline, steps, names }: Readable): string | undefined {
  if (name !== "steps") {
    if (!names.includes(name)) return `${name} has no value here. Use one of: ${names.join(", ")}`;
    const isUnknown = name === "inputs" && key !== undefined && !own(pipeline.inputs, key);
    return isUnknown ? `There is no input ${key}. Declare it under inputs` : undefined;
  }
  if (key === undefined) return "Name the step, as in steps.NAME.answer";
  if (!own(pipeline.steps, key)) return noSuchStep(pipeline, key);
  if (!steps.has(key)) return `The step ${key} may not have ended by then. Add it to needs`;
  const isKnown = field === undefined || Object.hasOwn(StepReport.shape, field);
  return isKnown ? undefined : `A step has no ${field}. Choose one of ${choices(StepReport.shape)}`;
}
