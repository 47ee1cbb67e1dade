import type { MetadataExtractor } from "@ai-sdk/openai-compatible";
import type { JSONObject, LanguageModelV4Prompt } from "@ai-sdk/provider";

/*
 * Chat Completions has no standard for reasoning. Servers send it as `reasoning_content` or as `reasoning`, and some
 * refuse to get it back under the other name. OpenRouter adds signed `reasoning_details`. The client knows only the
 * first of the three, so the other two are noted here and sent back as they came.
 */

interface Chunk {
  choices?: { delta?: { reasoning?: unknown; reasoning_content?: unknown; reasoning_details?: unknown } | null }[];
}

/** Text and summaries arrive in fragments, which must be joined again to match their signature. */
function addDetail(details: JSONObject[], fragment: JSONObject): void {
  const last = details.at(-1);
  const field = fragment.type === "reasoning.summary" ? "summary" : "text";
  const continues = last && last.type === fragment.type && last.index === fragment.index && !fragment.data;
  if (!continues) {
    details.push({ ...fragment });
    return;
  }
  for (const [key, value] of Object.entries(fragment)) {
    if (key === field && typeof value === "string" && typeof last[key] === "string") last[key] += value;
    else if (value) last[key] = value;
  }
}

export const reasoningExtractor: MetadataExtractor = {
  extractMetadata: () => Promise.resolve(undefined),
  createStreamExtractor() {
    const details: JSONObject[] = [];
    let namedReasoning = false;
    return {
      processChunk(chunk) {
        const delta = (chunk as Chunk).choices?.[0]?.delta;
        if (delta?.reasoning && !delta.reasoning_content) namedReasoning = true;
        if (!Array.isArray(delta?.reasoning_details)) return;
        for (const fragment of delta.reasoning_details) addDetail(details, { ...fragment });
      },
      buildMetadata: () => (namedReasoning || details.length > 0 ? { chat: { namedReasoning, details } } : undefined),
    };
  },
};

export function restoreReasoning(prompt: LanguageModelV4Prompt): void {
  for (const message of prompt) {
    if (message.role !== "assistant") continue;
    const noted = message.content[0]?.providerOptions?.chat;
    if (!noted) continue;
    const fields: JSONObject = {};
    if (Array.isArray(noted.details) && noted.details.length > 0) fields.reasoning_details = noted.details;
    if (noted.namedReasoning) {
      fields.reasoning = message.content.map((part) => (part.type === "reasoning" ? part.text : "")).join("");
      message.content = message.content.filter((part) => part.type !== "reasoning");
    }
    message.providerOptions = { openaiCompatible: fields };
  }
}
