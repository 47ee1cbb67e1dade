import { randomUUID } from "node:crypto";
import type { ServerResponse } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { sign } from "./request.ts";
import type { Answer, Block, ScriptedReply, ScriptedRequest, Wire } from "./types.ts";

const KEEP_ALIVE_MS = 20;

export function sendJson(response: ServerResponse, status: number, body: unknown, headers = {}): void {
  response.writeHead(status, { "content-type": "application/json", ...headers });
  response.end(typeof body === "string" ? body : JSON.stringify(body));
}

function newId(prefix: string): string {
  return `${prefix}_${randomUUID().slice(-12)}`;
}

function answerOf(request: ScriptedRequest, reply: ScriptedReply): Answer {
  const { thinking, text, calls = [], chunkChars } = reply;
  const split = (whole: string) => ({
    text: whole,
    pieces: chunkChars ? (whole.match(new RegExp(`[^]{1,${chunkChars}}`, "g")) ?? []) : [whole],
  });
  const blocks: Block[] = [];
  if (thinking) blocks.push({ type: "thinking", signature: sign(request.model, thinking), ...split(thinking) });
  if (text) blocks.push({ type: "text", ...split(text) });
  for (const { id = newId("call"), name, input = {}, rawArguments = JSON.stringify(input) } of calls) {
    blocks.push({ type: "call", id, name, ...split(rawArguments) });
  }
  const outputTokens = Math.ceil(blocks.reduce((chars, block) => chars + block.text.length, 1) / 4);
  const counted = { inputTokens: request.inputTokens, outputTokens, cacheReadTokens: 0, cacheWriteTokens: 0 };
  return {
    id: newId("msg"),
    model: request.model,
    blocks,
    usage: reply.usage === null ? null : { ...counted, ...reply.usage },
    stop: reply.truncated ? "length" : calls.length > 0 ? "calls" : "end",
  };
}

function frame(event: object | string): string {
  if (typeof event === "string") return `data: ${event}\n\n`;
  return `${"type" in event ? `event: ${String(event.type)}\n` : ""}data: ${JSON.stringify(event)}\n\n`;
}

function eventsOf(wire: Wire, request: ScriptedRequest, reply: ScriptedReply): (object | string)[] {
  if (reply.events) return reply.events;
  const { content, ending } = wire.stream(answerOf(request, reply));
  if (reply.fault === "overloaded") return [...content, wire.error(529, "Overloaded")];
  return reply.fault ? content : [...content, ...ending];
}

export async function play(
  wire: Wire,
  request: ScriptedRequest,
  reply: ScriptedReply,
  response: ServerResponse,
): Promise<void> {
  const { fault, status, delayMs } = reply;
  if (fault === "noHeaders") return;
  if (status) {
    const body = reply.body ?? wire.error(status, reply.message ?? `Scripted failure ${status}`);
    return sendJson(response, status, body, reply.headers);
  }

  response.writeHead(200, { "content-type": "text/event-stream", ...reply.headers });
  const frames = eventsOf(wire, request, reply).map(frame);
  for (const text of delayMs ? frames : [frames.join("")]) {
    if (delayMs) await sleep(delayMs);
    if (response.destroyed) return;
    response.write(text);
  }

  // Node holds a response's writes back until the next tick.
  if (fault === "reset") setImmediate(() => response.socket?.destroySoon());
  else if (fault === "keepAlive") {
    const ping = `: keep-alive\n\n${wire.name === "anthropic" ? frame({ type: "ping" }) : ""}`;
    for (; !response.destroyed; await sleep(KEEP_ALIVE_MS)) response.write(ping);
  } else if (fault !== "silence") response.end();
}
