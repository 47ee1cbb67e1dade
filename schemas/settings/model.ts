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

const Seconds = z.number().positive().max(86_400);

export const modelSettings = {
  model: ModelName.optional().describe("The model, as provider/id. Chosen by the key at hand when not set."),
  price: Price.optional().describe("US dollars per million tokens. Taken from the catalogue when not set."),
  reasoning: z.enum(["low", "medium", "high"]).optional().describe("Turns thinking on, and says how much."),
  max_output_tokens: z.int().min(16).optional().describe("One reply, thinking included. Chosen to fit when not set."),
  openai_api: z
    .enum(["chat", "responses"])
    .optional()
    .describe("The API of an openai/ model. When not set: chat with a base URL, else responses."),
  stream_idle_seconds: Seconds.default(120).describe("Silence in a model stream."),
  first_token_seconds: Seconds.optional().describe(
    "Silence before a reply's first token. When not set: stream_idle_seconds, and at least 600 for a local endpoint.",
  ),
};
