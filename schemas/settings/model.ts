import { z } from "zod";

export const ModelName = z
  .string()
  .regex(/^[a-z][a-z0-9-]*\/\S+$/, "Write a model as provider/id, such as anthropic/claude-sonnet-4-5");

const UsdPerMillionTokens = z.number().nonnegative();

export const Price = z.strictObject({
  input: UsdPerMillionTokens,
  output: UsdPerMillionTokens,
  cache_read: UsdPerMillionTokens.optional(),
  cache_write: UsdPerMillionTokens.optional(),
});
export type Price = z.infer<typeof Price>;

export const modelSettings = {
  model: ModelName.optional().describe("The model, as provider/id. Chosen by the key at hand when not set."),
  price: Price.optional().describe("US dollars per million tokens. Taken from the catalogue when not set."),
  stream_idle_seconds: z.number().positive().max(86_400).default(120).describe("Silence in a model stream."),
};
