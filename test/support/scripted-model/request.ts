import { createHash } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";
import type { Conversation, ScriptedMessage, ScriptedRequest, Wire } from "./types.ts";

/** A request that a real provider would answer with a 400. */
export class Rejection extends Error {}

export function demand(condition: unknown, problem: string): asserts condition {
  if (!condition) throw new Rejection(problem);
}

/** Ties a thinking block to its text and its model, as the providers' signatures do. */
export function sign(model: string, thinking: string): string {
  return createHash("sha256").update(`${model}\n${thinking}`).digest("base64");
}

export function parseJson(text: string, what: string): any {
  // JSON writers escape a surrogate when it is alone, so most bodies need no closer look.
  const inspect = /\\ud[89a-f]/i.test(text) ? demandWellFormed : undefined;
  try {
    return JSON.parse(text, inspect);
  } catch (error) {
    throw error instanceof Rejection ? error : new Rejection(`${what} is not valid JSON`);
  }
}

function demandWellFormed(key: string, value: unknown): unknown {
  demand(key.isWellFormed() && (typeof value !== "string" || value.isWellFormed()), "lone surrogate in a string");
  return value;
}

/** Content is a string or a list of blocks in every format. */
export function blocksOf(content: any): any[] {
  return typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []);
}

export function textOf(content: any): string {
  return blocksOf(content)
    .flatMap((block) => block.text ?? [])
    .join("\n\n");
}

function checkPairs(messages: ScriptedMessage[]): void {
  const seen = new Set<string>();
  const open = new Set<string | undefined>();
  const demandAnswered = () => demand(open.size === 0, `tool calls without a result: ${[...open].join(", ")}`);
  for (const message of messages) {
    if (message.role === "tool") demand(open.delete(message.callId), `result without a call: ${message.callId}`);
    else demandAnswered();
    for (const { id, input } of message.calls ?? []) {
      demand(/^[\w-]{1,40}$/.test(id), `invalid tool call id: ${id}`);
      demand(!seen.has(id), `duplicate tool call id: ${id}`);
      demand(input && typeof input === "object" && !Array.isArray(input), `the input of ${id} is not an object`);
      seen.add(id);
      open.add(id);
    }
  }
  demandAnswered();
}

function check({ messages, tools }: Conversation): void {
  demand(messages[0]?.role === "user", "the first message must be the user's");
  demand(messages.at(-1)?.role !== "assistant", "the last message must not be the assistant's");
  demand(new Set(tools).size === tools.length, "tool names must be unique");
  for (const name of [...tools, ...messages.flatMap(({ calls = [] }) => calls.map((call) => call.name))]) {
    demand(/^[\w-]{1,64}$/.test(name), `invalid tool name: ${name}`);
  }
  for (const { role, text, calls, images } of messages) {
    demand(role === "tool" || text.trim() || calls?.length || images?.length, `empty ${role} message`);
  }
  checkPairs(messages);
}

function countTokens({ system, messages }: Conversation, toolDefinitions: unknown): number {
  let chars = system.length + JSON.stringify(toolDefinitions ?? []).length;
  for (const { text, thinking = "", calls } of messages) {
    chars += text.length + thinking.length + (calls?.length ? JSON.stringify(calls).length : 0);
  }
  return Math.ceil(chars / 4);
}

export function readRequest(
  wire: Wire,
  headers: IncomingHttpHeaders,
  raw: string,
  windowTokens = Infinity,
): ScriptedRequest {
  const body = parseJson(raw, "the body");
  demand(body.stream === true, "the scripted model only streams");
  const conversation = wire.read(body);
  check(conversation);
  const inputTokens = countTokens(conversation, body.tools);
  // Chat Completions servers also want room for the longest reply that was asked for.
  const needed = inputTokens + (wire.name === "chat" ? (body.max_tokens ?? body.max_completion_tokens ?? 0) : 0);
  demand(needed <= windowTokens, wire.overflow(needed, windowTokens));
  const { messages } = conversation;
  const replies = messages.filter(({ role }) => role === "assistant").length;
  return {
    ...conversation,
    wire: wire.name,
    model: body.model,
    last: messages.at(-1)!,
    replies,
    inputTokens,
    headers,
    raw,
    body,
  };
}
