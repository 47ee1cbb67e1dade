import { StintError } from "../../schemas/errors.ts";
import type { StepKind } from "../../schemas/pipeline.ts";
import type { Pipeline, Pipelines, Step, Values } from "../../schemas/settings/pipelines.ts";

/** The setting that makes a step one of each kind. */
export const KIND_KEYS = {
  agent: "prompt",
  shell: "shell",
  approval: "approval",
  message: "message",
  pipeline: "pipeline",
} as const satisfies Record<StepKind, keyof Step>;

export function kindsOf(step: Step): StepKind[] {
  return (Object.keys(KIND_KEYS) as StepKind[]).filter((kind) => step[KIND_KEYS[kind]] !== undefined);
}

export function kindOf(step: Step): StepKind {
  return kindsOf(step)[0] ?? "agent";
}

/** Users choose these names, and `constructor` is a legal one. */
export function own<Value>(record: Record<string, Value> | undefined, name: string): Value | undefined {
  return record && Object.hasOwn(record, name) ? record[name] : undefined;
}

export function choices(record: object | undefined): string {
  return (
    Object.keys(record ?? {})
      .slice(0, 20)
      .join(", ") || "none"
  );
}

export function findPipeline(pipelines: Pipelines | undefined, name: string): Pipeline {
  const pipeline = own(pipelines, name);
  if (pipeline) return pipeline;
  const message = `There is no pipeline ${name}. Add it under pipelines in stint.yaml, which has: ${choices(pipelines)}.`;
  throw new StintError("invalid", "pipeline_unknown", message);
}

/** Everything that `next` leads to from `start`. It holds `start` itself only when there is a cycle. */
function reachable(start: string, next: (name: string) => string[]): Set<string> {
  const found = new Set(next(start));
  for (const name of found) for (const other of next(name)) found.add(other);
  return found;
}

export function stepsBefore({ steps }: Pipeline, name: string): Set<string> {
  return reachable(name, (each) => own(steps, each)?.needs ?? []);
}

export function subPipelinesOf(pipelines: Pipelines, name: string): Set<string> {
  return reachable(name, (each) =>
    Object.values(own(pipelines, each)?.steps ?? {}).flatMap((step) => step.pipeline ?? []),
  );
}

/** All that a run of the pipeline needs, so that a later change to stint.yaml does not reach it. */
export function definitionsFor(pipelines: Pipelines = {}, name: string): Pipelines {
  const needed = subPipelinesOf(pipelines, name).add(name);
  return Object.fromEntries(Object.entries(pipelines).filter(([each]) => needed.has(each)));
}

export function faultInInputs({ inputs = {} }: Pipeline, given: Values): string | undefined {
  const unknown = Object.keys(given).find((name) => !own(inputs, name));
  if (unknown) return `The pipeline has no input ${unknown}. Its inputs are: ${choices(inputs)}`;
  const missing = Object.keys(inputs).find(
    (name) => !Object.hasOwn(given, name) && inputs[name]?.default === undefined,
  );
  return missing && `The pipeline needs the input ${missing}. Give it, or give it a default`;
}

export function withDefaults({ inputs = {} }: Pipeline, given: Values): Values {
  return { ...Object.fromEntries(Object.entries(inputs).map(([name, input]) => [name, input.default])), ...given };
}
