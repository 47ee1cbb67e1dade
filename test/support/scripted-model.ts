import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { anthropic } from "./scripted-model/anthropic.ts";
import { chat } from "./scripted-model/chat.ts";
import { play, sendJson } from "./scripted-model/play.ts";
import { readRequest, Rejection } from "./scripted-model/request.ts";
import { responses } from "./scripted-model/responses.ts";
import type { Script, ScriptedReply, ScriptedRequest, Wire } from "./scripted-model/types.ts";

export type { Script, ScriptedReply, ScriptedRequest } from "./scripted-model/types.ts";

export interface ScriptedModelOptions {
  /** Refuse longer requests as the providers do. A token is four characters. */
  windowTokens?: number;
  /** False leaves `requests` empty, so that a long run needs no more memory than a short one. */
  record?: boolean;
}

export interface ScriptedModel {
  /** Without `/v1`. */
  url: string;
  /** Made-up keys, and base URLs that point both providers here. */
  env: Record<"ANTHROPIC_API_KEY" | "ANTHROPIC_BASE_URL" | "OPENAI_API_KEY" | "OPENAI_BASE_URL", string>;
  /** The requests that reached the script, in order. */
  requests: ScriptedRequest[];
  /** Why each other request was refused with a 400, as a real provider would have. */
  rejected: string[];
  /** Rejects with the first error that the script threw, so a script may hold assertions. */
  close(): Promise<void>;
}

const WIRES = new Map<string, Wire>([
  ["/v1/messages", anthropic],
  ["/v1/chat/completions", chat],
  ["/v1/responses", responses],
]);

/**
 * Starts a model endpoint on loopback that speaks Anthropic Messages, Chat Completions and Responses.
 *
 *     await startScriptedModel([{ calls: [{ name: "bash", input: { command: "ls" } }] }, { status: 529 }, "Done."]);
 *     await startScriptedModel((request) => (request.toolChoice === "none" ? "So far..." : { calls: [next] }));
 */
export async function startScriptedModel(script: Script, options: ScriptedModelOptions = {}): Promise<ScriptedModel> {
  const requests: ScriptedRequest[] = [];
  const rejected: string[] = [];
  const scriptErrors: unknown[] = [];
  let accepted = 0;

  async function replyTo(request: ScriptedRequest): Promise<ScriptedReply> {
    const index = accepted++;
    if (options.record !== false) requests.push(request);
    const reply = typeof script === "function" ? await script(request, index) : (script[index] ?? script.at(-1) ?? {});
    return typeof reply === "string" ? { text: reply } : reply;
  }

  async function serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const wire = WIRES.get(incoming.url?.split("?")[0] ?? "");
    if (!wire || incoming.method !== "POST") return sendJson(response, 404, { error: { message: "No such path" } });
    const raw = await buffer(incoming).catch(() => undefined);
    if (!raw) return;
    try {
      const request = readRequest(wire, incoming.headers, raw.toString(), options.windowTokens);
      await play(wire, request, await replyTo(request), response);
    } catch (error) {
      if (error instanceof Rejection) rejected.push(error.message);
      else scriptErrors.push(error);
      const message = error instanceof Rejection ? error.message : `The script failed: ${String(error)}`;
      if (response.headersSent) response.destroy();
      else sendJson(response, 400, wire.error(400, message));
    }
  }

  // Idle connections stay open, so that no request meets one that is just being closed.
  const server = createServer({ keepAliveTimeout: 0 }, (incoming, response) => void serve(incoming, response));
  await once(server.listen({ host: "127.0.0.1", port: 0, backlog: 4096 }), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  return {
    url,
    env: {
      ANTHROPIC_API_KEY: "made-up-anthropic-key-5f2c81d7",
      ANTHROPIC_BASE_URL: url,
      OPENAI_API_KEY: "made-up-openai-key-9b47e0a3",
      OPENAI_BASE_URL: `${url}/v1`,
    },
    requests,
    rejected,
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
      if (scriptErrors.length > 0) throw scriptErrors[0];
    },
  };
}

export const taskOf = (request: ScriptedRequest) => request.messages[0]!.text;

export const agentOf = (request: ScriptedRequest) => /You are (\w+),/.exec(request.system)![1]!;

/** With these, each input token costs a cent. */
export const priced = { price: { input: 10_000, output: 0 } };

export const costing = (cents: number) => ({ usage: { inputTokens: cents, outputTokens: 0 } });
