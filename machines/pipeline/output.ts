import { z } from "zod";
import { messageOf, StintError } from "../../schemas/errors.ts";
import { checkInput } from "../../schemas/explain.ts";
import type { AttemptResult } from "../../schemas/pipeline.ts";
import type { Step } from "../../schemas/settings/pipelines.ts";

const FENCED = /^```\w*\r?\n([^]*?)^```/gm;
/** Deeper values would overflow the stack of whatever walks them. */
const MAX_DEPTH = 100;

export function outputSchemaOf({ output_schema: schema }: Step): z.ZodType | undefined {
  try {
    // Without a type, the other keywords would be passed over.
    if (schema && !["type", "enum", "const", "anyOf", "oneOf", "allOf", "$ref"].some((key) => key in schema))
      throw new Error("it has no type");
    return schema && z.fromJSONSchema(schema);
  } catch (error) {
    const message = `Cannot use this JSON Schema (${messageOf(error)}). Write one such as { type: object, properties: ... }`;
    throw new StintError("invalid", "output_schema_invalid", message);
  }
}

export function isTooDeep(value: unknown, depth = 0): boolean {
  if (typeof value !== "object" || value === null) return false;
  return depth >= MAX_DEPTH || Object.values(value).some((each) => isTooDeep(each, depth + 1));
}

/** The JSON in an answer: all of it, its last fenced block, or its last line. */
export function jsonIn(answer: string): unknown {
  const text = answer.trim();
  for (const candidate of [
    text,
    [...text.matchAll(FENCED)].at(-1)?.[1] ?? "",
    text.slice(text.lastIndexOf("\n") + 1),
  ]) {
    try {
      const value: unknown = JSON.parse(candidate);
      return isTooDeep(value) ? undefined : value;
    } catch {
      // Most answers are prose.
    }
  }
  return undefined;
}

/** An attempt whose output does not fit the step's schema has failed. */
export function heldToSchema(step: Step, result: AttemptResult): AttemptResult {
  const schema = result.status === "completed" ? outputSchemaOf(step) : undefined;
  if (!schema) return result;
  const checked = checkInput(z.object({ output: schema }), { output: result.output });
  if (result.output !== undefined && "value" in checked) return result;
  const reason = result.output !== undefined && "problem" in checked ? checked.problem.message : "It holds no JSON.";
  const message = `The answer does not fit output_schema. ${reason.slice(0, 500)}`;
  return { ...result, status: "failed", fault: { code: "output_invalid", message } };
}
