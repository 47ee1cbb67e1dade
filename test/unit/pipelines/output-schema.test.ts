import { expect, test } from "vitest";
import { heldToSchema } from "../../../machines/pipeline/output-schema.ts";
import type { AttemptResult } from "../../../schemas/pipeline.ts";
import type { Step } from "../../../schemas/settings/pipelines.ts";

const draft7 = "http://json-schema.org/draft-07/schema#";

test.each<[Step["output_schema"], unknown, unknown, string]>([
  [{ type: "object", required: ["a"] }, { a: 1 }, {}, "must have required property 'a'"],
  [{ type: "array", minItems: 1 }, [1], [], "fewer than 1 items"],
  [{ properties: { a: { minimum: 3 } } }, { a: 3 }, { a: 1 }, "output/a must be >= 3"],
  [{ required: ["a"], properties: { a: { default: 1 } } }, { a: 1 }, {}, "required property 'a'"],
  [{ $schema: draft7, type: "string", format: "email" }, "a@b.org", "a", "format"],
  [{ $async: true, enum: ["yes", "no"] }, "yes", "maybe", '["yes","no"]'],
  [{}, null, undefined, "no JSON"],
])("%j takes %j and refuses %j", (output_schema, good, bad, reason) => {
  const held = (output: unknown) => heldToSchema({ output_schema }, { status: "completed", output } as AttemptResult);
  expect(held(good).status).toBe("completed");
  expect(held(bad)).toMatchObject({ status: "failed", fault: { message: expect.stringContaining(reason) } });
});
