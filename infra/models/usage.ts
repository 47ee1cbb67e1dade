import type { LanguageModelV4Usage } from "@ai-sdk/provider";
import { z } from "zod";
import { Count } from "../../schemas/names.ts";
import type { Usage } from "../../schemas/usage.ts";

const Tokens = Count.catch(0);

const ChatUsage = z.object({
  prompt_tokens: Count,
  completion_tokens: Tokens,
  prompt_tokens_details: z.object({ cached_tokens: Tokens, cache_write_tokens: Tokens }).nullish(),
});

/** No request is free of input, so a count of zero means that none was reported. */
function usageOf(...counts: [input: unknown, output: unknown, read: unknown, written: unknown]): Usage | undefined {
  const [inputTokens = 0, outputTokens = 0, read = 0, written = 0] = counts.map((count) => Tokens.parse(count));
  if (inputTokens === 0) return undefined;
  const cacheReadTokens = Math.min(read, inputTokens);
  const cacheWriteTokens = Math.min(written, inputTokens - cacheReadTokens);
  return { inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens, estimated: false };
}

/** Reads Chat Completions usage as it was sent, since the client drops its cache writes. */
export function readChatUsage(raw: unknown): Usage | undefined {
  const usage = ChatUsage.safeParse(raw).data;
  const cache = usage?.prompt_tokens_details;
  return usageOf(usage?.prompt_tokens, usage?.completion_tokens, cache?.cached_tokens, cache?.cache_write_tokens);
}

export function readUsage({ inputTokens: input, outputTokens: output, raw }: LanguageModelV4Usage): Usage | undefined {
  if (raw && "prompt_tokens" in raw) return readChatUsage(raw);
  return usageOf(input.total, output.total, input.cacheRead, input.cacheWrite);
}
