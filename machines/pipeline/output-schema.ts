import formats from "ajv-formats";
import { Ajv2020, type ValidateFunction } from "ajv/dist/2020.js";
import { messageOf, StintError } from "../../schemas/errors.ts";
import type { AttemptResult } from "../../schemas/pipeline.ts";
import type { Step } from "../../schemas/settings/pipelines.ts";

/** Compiling finds a faulty schema too, without the 100 ms that the meta-schema takes. */
const OPTIONS = { meta: false, validateSchema: false, strictTypes: false, strictTuples: false, logger: false } as const;

/** Not zod's converter, which passes over keywords such as `required` without `properties`. */
export function validatorOf({ output_schema: schema }: Step): ValidateFunction | undefined {
  if (!schema) return undefined;
  try {
    // An instance keeps all that it has compiled, and an asynchronous validator would pass everything.
    return formats.default(new Ajv2020(OPTIONS)).compile({ ...schema, $async: false });
  } catch (error) {
    const message = `Cannot use this JSON Schema (${messageOf(error)}). Write one such as { type: object, properties: ... }`;
    throw new StintError("invalid", "output_schema_invalid", message);
  }
}

/** An attempt whose output does not fit the step's schema has failed. */
export function heldToSchema(step: Step, result: AttemptResult): AttemptResult {
  const fits = result.status === "completed" ? validatorOf(step) : undefined;
  if (!fits || (result.output !== undefined && fits(result.output))) return result;
  const reason = fits.errors?.map(
    ({ instancePath, message, params }) => `output${instancePath} ${message}: ${JSON.stringify(params)}`,
  );
  const message = `The answer does not fit output_schema. ${reason?.join("; ").slice(0, 500) ?? "It holds no JSON."}`;
  return { ...result, status: "failed", fault: { code: "output_invalid", message } };
}
