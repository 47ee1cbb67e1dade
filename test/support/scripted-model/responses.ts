import { chat } from "./chat.ts";
import { blocksOf, demand, parseJson, sign, textOf } from "./request.ts";
import type { Block, ScriptedMessage, Wire } from "./types.ts";

/** This format has an item for each block, so the items of one reply are gathered into one message. */
function addItem(messages: ScriptedMessage[], item: any, model: string): void {
  if (item.role === "user") {
    const images = blocksOf(item.content).flatMap((block) => block.image_url ?? []);
    messages.push({ role: "user", text: textOf(item.content), images });
    return;
  }
  if (item.type === "function_call_output") {
    messages.push({ role: "tool", callId: item.call_id, text: textOf(item.output) });
    return;
  }
  demand(item.type !== "item_reference", "no item is stored here");
  if (messages.at(-1)?.role !== "assistant") messages.push({ role: "assistant", text: "", calls: [] });
  const reply = messages.at(-1)!;
  if (item.type === "function_call") {
    const input = parseJson(item.arguments, `the input of ${item.call_id}`);
    reply.calls?.push({ id: item.call_id, name: item.name, input });
  } else if (item.type === "reasoning") {
    reply.thinking = textOf(item.summary);
    demand(item.encrypted_content === sign(model, reply.thinking), "the encrypted content could not be verified");
  } else reply.text += textOf(item.content);
}

function itemOf(block: Block): { item: object; deltaType: string } {
  switch (block.type) {
    case "text":
      return { item: { type: "message", role: "assistant" }, deltaType: "output_text" };
    case "thinking":
      return { item: { type: "reasoning", encrypted_content: block.signature }, deltaType: "reasoning_summary_text" };
    case "call": {
      const item = { type: "function_call", call_id: block.id, name: block.name, arguments: block.text };
      return { item, deltaType: "function_call_arguments" };
    }
  }
}

function itemEvents(block: Block, output_index: number, id: string): object[] {
  const { item, deltaType } = itemOf(block);
  const place = { item_id: id, output_index, summary_index: 0 };
  return [
    { type: "response.output_item.added", output_index, item: { ...item, id, arguments: "", encrypted_content: null } },
    ...block.pieces.map((delta) => ({ type: `response.${deltaType}.delta`, ...place, delta })),
    { type: "response.output_item.done", output_index, item: { ...item, id, status: "completed" } },
  ];
}

export const responses: Wire = {
  name: "responses",

  read(body) {
    const hasSystem = ["system", "developer"].includes(body.input[0]?.role);
    const messages: ScriptedMessage[] = [];
    for (const item of body.input.slice(hasSystem ? 1 : 0)) addItem(messages, item, body.model);
    return {
      system: hasSystem ? textOf(body.input[0].content) : (body.instructions ?? ""),
      messages,
      tools: (body.tools ?? []).map((tool: any) => tool.name),
      toolChoice: body.tool_choice ?? "auto",
    };
  },

  stream({ id, model, blocks, usage, stop }) {
    const content = blocks.flatMap((block, at) => itemEvents(block, at, `${id}_${at}`));
    const closing = content.splice(-1);
    const response = {
      incomplete_details: stop === "length" ? { reason: "max_output_tokens" } : null,
      usage: {
        input_tokens: usage?.inputTokens ?? 0,
        input_tokens_details: { cached_tokens: usage?.cacheReadTokens, cache_write_tokens: usage?.cacheWriteTokens },
        output_tokens: usage?.outputTokens ?? 0,
      },
    };
    return {
      content: [{ type: "response.created", response: { id, created_at: 0, model } }, ...content],
      ending: [...closing, { type: stop === "length" ? "response.incomplete" : "response.completed", response }],
    };
  },

  error: (status, message) => ({ type: "error", sequence_number: 0, ...chat.error(status, message) }),
  overflow: () => "Your input exceeds the context window of this model. Please adjust your input and try again.",
};
