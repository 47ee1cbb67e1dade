import { createOpenAI, type OpenAILanguageModelResponsesOptions } from "@ai-sdk/openai";
import { bearer, type Dialect, PLACEHOLDER_KEY } from "../dialect.ts";
import { fetchStream } from "../transport.ts";

export const dialect: Dialect = {
  createClient: (id, baseURL, fetch = fetchStream) =>
    createOpenAI({ baseURL, apiKey: PLACEHOLDER_KEY, fetch }).responses(id),
  callOptions: ({ settings: { reasoning, max_output_tokens } }) => ({
    maxOutputTokens: max_output_tokens,
    providerOptions: {
      openai: {
        // The journal holds the whole conversation, reasoning included, so nothing depends on the provider's copy.
        store: false,
        ...(reasoning && { reasoningEffort: reasoning, reasoningSummary: "auto" }),
      } satisfies OpenAILanguageModelResponsesOptions,
    },
  }),
  authHeaders: (_type, secret) => bearer(secret),
  // Left unsaid, this API makes every optional argument a required one.
  toolOptions: { strict: false },
  maxImageBytes: 20_000_000,
};
