import { createOpenAICompatible, type MetadataExtractor } from "@ai-sdk/openai-compatible";
import { bearer, type Dialect } from "../dialect.ts";
import { fetchStream } from "../transport.ts";
import { reasoningExtractor, restoreReasoning } from "./chat-reasoning.ts";

/** The client files Gemini's thought signatures under this name, and sends back only those under `google`. */
const CLIENT_NAME = "google";

/** Adds the server's own `finish_reason` to what `extractor` notes of a stream. */
function notingEnding(extractor: MetadataExtractor): MetadataExtractor {
  return {
    ...extractor,
    createStreamExtractor() {
      const inner = extractor.createStreamExtractor();
      let reason: string | undefined;
      return {
        processChunk(chunk) {
          reason = (chunk as { choices?: { finish_reason?: string | null }[] }).choices?.[0]?.finish_reason ?? reason;
          inner.processChunk(chunk);
        },
        buildMetadata: () => ({ ...inner.buildMetadata(), ending: { reason } }),
      };
    },
  };
}

export const dialect: Dialect = {
  createClient: (id, baseURL, fetch = fetchStream) =>
    createOpenAICompatible({
      name: CLIENT_NAME,
      baseURL,
      includeUsage: true,
      metadataExtractor: notingEnding(reasoningExtractor),
      fetch,
    })(id),

  // With no limit given, these servers allow what the model and the rest of the window do.
  callOptions: ({ id, url, settings }) => {
    const limitField = /^(gpt-[5-9]|o\d)/.test(id) ? "max_completion_tokens" : "max_tokens";
    const needsCacheMarker = id.startsWith("anthropic/") && new URL(url).hostname === "openrouter.ai";
    const body = {
      [limitField]: settings.max_output_tokens,
      reasoning_effort: settings.reasoning,
      cache_control: needsCacheMarker ? { type: "ephemeral" } : undefined,
    };
    return { providerOptions: { [CLIENT_NAME]: body } };
  },

  authHeaders: (_type, secret) => bearer(secret),
  adaptPrompt: restoreReasoning,
  maxImageBytes: 20_000_000,
};
