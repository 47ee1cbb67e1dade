import { createServer, type RequestListener } from "node:http";
import { expect, onTestFinished } from "vitest";
import { createModel, type ModelOptions } from "../../../infra/models/model.ts";
import type { Message, ModelRequest, ReplyPart } from "../../../schemas/conversation.ts";
import type { ModelCredential } from "../../../schemas/credentials.ts";
import { RunSettings } from "../../../schemas/settings/agent.ts";
import { onLoopback } from "../../support/loopback.ts";
import { type Script, startScriptedModel } from "../../support/scripted-model.ts";

export const KEY = "made-up-key-71c0de55";

const SETTINGS = {
  anthropic: { model: "anthropic/claude-sonnet-4-5" },
  chat: { model: "openai/qwen3" },
  responses: { model: "openai/gpt-5", openai_api: "responses" },
};
export type WireName = keyof typeof SETTINGS;
export const WIRES = Object.keys(SETTINGS) as WireName[];

export const user = (text: string): Message => ({ role: "user", text });

export function resultsFor(parts: readonly ReplyPart[], output = "ok"): (Message & { role: "tool" })[] {
  return parts.flatMap((part) =>
    part.type === "toolCall" ? { role: "tool" as const, callId: part.id, name: part.name, output, isError: false } : [],
  );
}

export function credentialFor(baseUrl: string | undefined, fields: Partial<ModelCredential> = {}): ModelCredential {
  return { source: "caller", type: "apiKey", baseUrl, secret: async () => KEY, ...fields };
}

type Options = Partial<Omit<ModelOptions, "settings" | "credential">> & {
  settings?: Partial<RunSettings>;
  credential?: Partial<ModelCredential>;
};

export async function clientFor(wire: WireName, url: string, options: Options = {}) {
  const settings = RunSettings.parse({ ...SETTINGS[wire], ...options.settings });
  const credential = credentialFor(`${url}/v1`, options.credential);
  const model = await createModel({ readBlob: async (name) => Buffer.from(name), ...options, settings, credential });
  const deltas: [string, string][] = [];
  const tools = [{ name: "bash", description: "Runs a command.", inputSchema: { type: "object", properties: {} } }];

  const call = (messages = [user("Go.")], rest: Partial<ModelRequest> = {}, signal?: AbortSignal) =>
    model.reply(
      { model: settings.model, system: "Be brief.", messages, tools, toolChoice: "auto", ...rest },
      { signal: signal ?? new AbortController().signal, onDelta: (kind, text) => void deltas.push([kind, text]) },
    );

  return {
    model,
    deltas,
    call,
    said: (parts: readonly ReplyPart[]): Message => ({ role: "assistant", model: settings.model, parts }),
    reply: async (...args: Parameters<typeof call>) => {
      const outcome = await call(...args);
      if ("failure" in outcome) expect.fail(outcome.failure.message);
      return outcome;
    },
    failure: async (...args: Parameters<typeof call>) => {
      const outcome = await call(...args);
      if (!("failure" in outcome)) expect.fail(`The call succeeded with ${JSON.stringify(outcome)}`);
      return outcome.failure;
    },
  };
}

export async function scripted(wire: WireName, script: Script, options: Options = {}) {
  const server = await startScriptedModel(script);
  onTestFinished(() => server.close());
  return { server, requests: server.requests, ...(await clientFor(wire, server.url, options)) };
}

/** A bare server on loopback for the length of one test. Returns its URL. */
export async function serve(listener: (...args: Parameters<RequestListener>) => unknown): Promise<string> {
  return (await onLoopback(createServer(listener))).url;
}
