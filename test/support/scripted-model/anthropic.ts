import { blocksOf, demand, sign, textOf } from "./request.ts";
import type { Block, ScriptedMessage, Wire } from "./types.ts";

const ERROR_TYPES: Record<number, string> = {
  400: "invalid_request_error",
  401: "authentication_error",
  402: "billing_error",
  403: "permission_error",
  404: "not_found_error",
  413: "request_too_large",
  429: "rate_limit_error",
  529: "overloaded_error",
};
const STOP_REASONS = { end: "end_turn", calls: "tool_use", length: "max_tokens" };

const ofType = (blocks: any[], type: string) => blocks.filter((block) => block.type === type);

function imagesOf(blocks: any[]): string[] {
  return ofType(blocks, "image").map(({ source }) => `data:${source.media_type};base64,${source.data}`);
}

function readAssistant(blocks: any[], model: string): ScriptedMessage {
  const thoughts = ofType(blocks, "thinking");
  for (const { thinking, signature } of thoughts) demand(signature === sign(model, thinking), "invalid signature");
  return {
    role: "assistant",
    text: textOf(blocks),
    thinking: thoughts.map((block) => block.thinking).join("") || undefined,
    calls: ofType(blocks, "tool_use").map(({ id, name, input }) => ({ id, name, input })),
  };
}

function readUser(blocks: any[]): ScriptedMessage[] {
  const count = ofType(blocks, "tool_result").length;
  const results = blocks.slice(0, count).map((block): ScriptedMessage => {
    demand(block.type === "tool_result", "tool results must come first in their message");
    const text = textOf(block.content);
    demand(text || !block.is_error, "an error result must not be empty");
    return { role: "tool", callId: block.tool_use_id, text, isError: block.is_error === true };
  });
  const rest = blocks.slice(count);
  if (count > 0 && rest.length === 0) return results;
  return [...results, { role: "user", text: textOf(rest), images: imagesOf(rest) }];
}

function blockEvents(block: Block, index: number): object[] {
  const start = (content_block: object) => ({ type: "content_block_start", index, content_block });
  const deltas = (type: string, field: string, pieces = block.pieces) =>
    pieces.map((piece) => ({ type: "content_block_delta", index, delta: { type, [field]: piece } }));
  const stop = { type: "content_block_stop", index };
  switch (block.type) {
    case "text":
      return [start({ type: "text", text: "" }), ...deltas("text_delta", "text"), stop];
    case "call": {
      const { id, name } = block;
      return [start({ type: "tool_use", id, name, input: {} }), ...deltas("input_json_delta", "partial_json"), stop];
    }
    case "thinking": {
      const signature = deltas("signature_delta", "signature", [block.signature]);
      return [start({ type: "thinking", thinking: "" }), ...deltas("thinking_delta", "thinking"), ...signature, stop];
    }
  }
}

export const anthropic: Wire = {
  name: "anthropic",

  read(body) {
    const tools = body.tools ?? [];
    const blocks = [body.system, ...body.messages.map((message: any) => message.content)].flatMap(blocksOf);
    for (const { text } of ofType(blocks, "text")) demand(text.trim(), "text blocks must not be empty");
    demand([...tools, ...blocks].filter((block) => block.cache_control).length <= 4, "more than 4 cache markers");
    demand(body.max_tokens > (body.thinking?.budget_tokens ?? 0), "max_tokens must exceed the thinking budget");
    demand((body.thinking?.budget_tokens ?? 1024) >= 1024, "the thinking budget must be at least 1024");
    return {
      system: textOf(body.system),
      messages: body.messages.flatMap(({ role, content }: any) =>
        role === "assistant" ? readAssistant(blocksOf(content), body.model) : readUser(blocksOf(content)),
      ),
      tools: tools.map((tool: any) => tool.name),
      toolChoice: body.tool_choice?.type ?? "auto",
    };
  },

  // This format cannot leave usage out, so gateways that have none send zeros.
  stream({ id, model, blocks, usage, stop }) {
    const { inputTokens = 0, outputTokens = 0, cacheReadTokens = 0, cacheWriteTokens = 0 } = usage ?? {};
    const counts = {
      input_tokens: inputTokens - cacheReadTokens - cacheWriteTokens,
      cache_read_input_tokens: cacheReadTokens,
      cache_creation_input_tokens: cacheWriteTokens,
    };
    const message = {
      id,
      type: "message",
      role: "assistant",
      model,
      content: [],
      usage: { ...counts, output_tokens: 1 },
    };
    const content = blocks.flatMap(blockEvents);
    const closing = content.splice(blocks.at(-1)?.type === "thinking" ? -2 : -1);
    const delta = { stop_reason: STOP_REASONS[stop], stop_sequence: null };
    return {
      content: [{ type: "message_start", message }, ...content],
      ending: [
        ...closing,
        { type: "message_delta", delta, usage: { ...counts, output_tokens: outputTokens } },
        { type: "message_stop" },
      ],
    };
  },

  error: (status, message) => ({ type: "error", error: { type: ERROR_TYPES[status] ?? "api_error", message } }),
  overflow: (tokens, windowTokens) => `prompt is too long: ${tokens} tokens > ${windowTokens} maximum`,
};
