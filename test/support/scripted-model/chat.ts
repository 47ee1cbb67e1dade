import { blocksOf, demand, parseJson, textOf } from "./request.ts";
import type { Block, ScriptedMessage, Wire } from "./types.ts";

const ERROR_CODES: Record<number, string> = {
  401: "invalid_api_key",
  404: "model_not_found",
  429: "rate_limit_exceeded",
};
const FINISH_REASONS = { end: "stop", calls: "tool_calls", length: "length" };

function readMessage(message: any): ScriptedMessage {
  const { role, content } = message;
  const text = textOf(content);
  const images = blocksOf(content).flatMap((block) => block.image_url?.url ?? []);
  demand(role === "user" || images.length === 0, "only a user message may hold an image");
  if (role === "user") return { role, text, images };
  if (role === "tool") return { role, text, callId: message.tool_call_id };
  demand(role === "assistant", `a ${role} message must come first`);
  const calls = (message.tool_calls ?? []).map(({ id, function: call }: any) => ({
    id,
    name: call.name,
    input: parseJson(call.arguments, `the input of ${id}`),
  }));
  return { role, text, thinking: message.reasoning_content ?? message.reasoning, calls };
}

function deltasOf(block: Block, index: number): object[] {
  if (block.type === "text") return block.pieces.map((content) => ({ content }));
  if (block.type === "thinking") return block.pieces.map((reasoning_content) => ({ reasoning_content }));
  return [
    { tool_calls: [{ index, id: block.id, type: "function", function: { name: block.name, arguments: "" } }] },
    ...block.pieces.map((piece) => ({ tool_calls: [{ index, function: { arguments: piece } }] })),
  ];
}

export const chat: Wire = {
  name: "chat",

  read(body) {
    const hasSystem = ["system", "developer"].includes(body.messages[0]?.role);
    const messages: ScriptedMessage[] = body.messages.slice(hasSystem ? 1 : 0).map(readMessage);
    // The chat templates of many open models insist on this.
    messages.forEach(({ role }, at) =>
      demand(role === "tool" || role !== messages[at - 1]?.role, "roles must alternate"),
    );
    demand(body.tools ? body.tools.length > 0 : !body.tool_choice, "tools and tool_choice need at least one tool");
    return {
      system: hasSystem ? textOf(body.messages[0].content) : "",
      messages,
      tools: (body.tools ?? []).map((tool: any) => tool.function.name),
      toolChoice: body.tool_choice ?? "auto",
    };
  },

  stream({ id, model, blocks, usage, stop }) {
    const head = { id, object: "chat.completion.chunk", created: 0, model };
    const chunk = (delta: object, finish_reason?: string) => ({
      ...head,
      choices: [{ index: 0, delta, finish_reason }],
    });
    const firstCall = blocks.findIndex((block) => block.type === "call");
    const deltas = [
      { role: "assistant", content: "" },
      ...blocks.flatMap((block, at) => deltasOf(block, at - firstCall)),
    ];
    const counts = usage && {
      prompt_tokens: usage.inputTokens,
      completion_tokens: usage.outputTokens,
      total_tokens: usage.inputTokens + usage.outputTokens,
      prompt_tokens_details: { cached_tokens: usage.cacheReadTokens, cache_write_tokens: usage.cacheWriteTokens },
    };
    return {
      content: deltas.map((delta) => chunk(delta)),
      ending: [chunk({}, FINISH_REASONS[stop]), ...(counts ? [{ ...head, choices: [], usage: counts }] : []), "[DONE]"],
    };
  },

  error(status, message) {
    const type = status >= 500 ? "server_error" : "invalid_request_error";
    return { error: { message, type, code: ERROR_CODES[status] ?? type, param: null } };
  },
  overflow: (tokens, windowTokens) =>
    `This model's maximum context length is ${windowTokens} tokens. However, you requested ${tokens} tokens.`,
};
