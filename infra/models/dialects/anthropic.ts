import { type AnthropicLanguageModelOptions, createAnthropic } from "@ai-sdk/anthropic";
import { getModelCapabilities } from "@ai-sdk/anthropic/internal";
import type { LanguageModelV4Prompt } from "@ai-sdk/provider";
import { bearer, type Dialect, type DialectOptions, PLACEHOLDER_KEY } from "../dialect.ts";
import { fetchStream } from "../transport.ts";

const CACHE_MARKER = { anthropic: { cacheControl: { type: "ephemeral" } } };
const MAX_DEFAULT_OUTPUT_TOKENS = 64_000;
const MIN_THINKING_TOKENS = 1024;
const THINKING_SHARE = { low: 0.15, medium: 0.4, high: 0.7 };

/** 4.5 for claude-sonnet-4-5-20250929, and 0 for what is not named that way. */
function versionOf(id: string): number {
  const [, major = 0, minor = 0] = /claude-[a-z]+-(\d+)(?:[-.](\d)(?!\d))?/.exec(id) ?? [];
  return Number(`${major}.${minor}`);
}

/** The API demands a limit. Pruning always leaves both the reserve and an eighth of the window free. */
function outputLimit({ id, settings, windowTokens }: DialectOptions): number {
  const model = getModelCapabilities(id);
  if (settings.max_output_tokens) {
    return Math.min(settings.max_output_tokens, model.isKnownModel ? model.maxOutputTokens : Infinity);
  }
  const room = Math.max(Math.min(settings.context_reserve, windowTokens / 4), windowTokens / 8);
  return Math.floor(Math.min(room, model.maxOutputTokens, MAX_DEFAULT_OUTPUT_TOKENS));
}

function callOptions(options: DialectOptions): ReturnType<Dialect["callOptions"]> {
  const { reasoning } = options.settings;
  const limit = outputLimit(options);
  const version = versionOf(options.id);

  // From version 5 on models think unasked, and unless it is summarised that looks like a silent stream.
  if (version >= 5 || (reasoning && version >= 4.6)) {
    // From 5.1 on, thinking is bound to all that came before it, so a pruning would make the request invalid.
    const blockBinding = version >= 5.1 ? ({ prefixMismatchBehavior: "drop_block" } as const) : undefined;
    const thinking = { type: "adaptive", display: "summarized", blockBinding } as const;
    const anthropic = { thinking, effort: reasoning } satisfies AnthropicLanguageModelOptions;
    return { maxOutputTokens: limit, providerOptions: { anthropic } };
  }
  if (!reasoning) return { maxOutputTokens: limit };

  const budgetTokens = Math.max(MIN_THINKING_TOKENS, Math.floor(limit * THINKING_SHARE[reasoning]));
  // The client adds the budget to the limit.
  const maxOutputTokens = Math.max(limit, 2 * MIN_THINKING_TOKENS) - budgetTokens;
  return { maxOutputTokens, providerOptions: { anthropic: { thinking: { type: "enabled", budgetTokens } } } };
}

/**
 * Marks the system prompt, which outlives a pruning, and the end of this request and of the one before. The
 * cache looks only 20 blocks back from a marker, which a turn with many calls would pass.
 */
function markForCache(prompt: LanguageModelV4Prompt): void {
  const previousEnd = prompt[prompt.findLastIndex(({ role }) => role === "assistant") - 1];
  for (const message of [prompt[0], previousEnd, prompt.at(-1)]) {
    if (message) message.providerOptions = CACHE_MARKER;
  }
}

export const dialect: Dialect = {
  createClient: (id, baseURL, fetch = fetchStream) => createAnthropic({ baseURL, apiKey: PLACEHOLDER_KEY, fetch })(id),
  callOptions,
  authHeaders: (type, secret) =>
    type === "oauth"
      ? { ...bearer(secret), "x-api-key": undefined, "anthropic-beta": "oauth-2025-04-20" }
      : { "x-api-key": secret },
  adaptPrompt: markForCache,
  // 5 MiB once it is in base64.
  maxImageBytes: 3_932_160,
};
