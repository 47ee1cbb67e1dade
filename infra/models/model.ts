import type { LanguageModelV4 } from "@ai-sdk/provider";
import { LRUCache } from "lru-cache";
import type { ModelRequest } from "../../schemas/conversation.ts";
import type { ModelCredential } from "../../schemas/credentials.ts";
import { messageOf, StintError } from "../../schemas/errors.ts";
import type { Model, ModelCallOptions, ModelFailure } from "../../schemas/model.ts";
import type { RunSettings } from "../../schemas/settings/agent.ts";
import { abortable } from "../async/abort.ts";
import { findInCatalogue } from "./catalogue.ts";
import { endpointUrl, splitModelName } from "./endpoint.ts";
import { describeFailure, toLine } from "./failure.ts";
import { IdleLimit, silenceLimits } from "./idle-limit.ts";
import { Images, type ReadBlob } from "./images.ts";
import { costCents } from "./price.ts";
import { buildPrompt, buildTool } from "./prompt.ts";
import { readReply } from "./read-reply.ts";
import { ReplyBuilder } from "./reply-builder.ts";
import { identifyCalls } from "./tool-calls.ts";
import { ASSUMED_WINDOW_TOKENS } from "./window.ts";

export interface ModelOptions {
  settings: RunSettings;
  credential: ModelCredential;
  readBlob: ReadBlob;
  /** The window in effect, which the default output limit must fit. */
  windowTokens?: number;
}

/** Each provider's package takes a while to load, and most hosts use one. */
export const DIALECTS = {
  anthropic: () => import("./dialects/anthropic.ts"),
  chat: () => import("./dialects/chat.ts"),
  responses: () => import("./dialects/responses.ts"),
};

/** A new client compiles its schemas again, which costs more than a call. */
const clients = new LRUCache<string, LanguageModelV4>({ max: 100 });

/** What a call needs could not be read. Unless Stint knows better, its store is only away for a while. */
export function preparationFailure(error: unknown): ModelFailure {
  if (!(error instanceof StintError)) {
    return {
      kind: "transient",
      code: "store_unavailable",
      message: toLine(`Cannot read a key or an image: ${messageOf(error)}`),
    };
  }
  return {
    kind: error.kind === "unavailable" ? "transient" : "fatal",
    code: error.code,
    message: toLine(error.message),
  };
}

/** Make one for each run at work: it remembers that run's images. */
export async function createModel({ settings, credential, readBlob, ...options }: ModelOptions): Promise<Model> {
  const { model } = settings;
  const { provider, id } = splitModelName(model);
  const url = endpointUrl(provider, credential.baseUrl);
  const api = provider === "openai" ? (settings.openai_api ?? (credential.baseUrl ? "chat" : "responses")) : provider;
  const { dialect } = await DIALECTS[api]();

  const clientKey = `${api} ${url} ${id}`;
  const client = clients.get(clientKey) ?? dialect.createClient(id, url);
  clients.set(clientKey, client);

  const listed = findInCatalogue(model, credential.baseUrl);
  const windowTokens = options.windowTokens ?? settings.ctx_window ?? listed?.windowTokens ?? ASSUMED_WINDOW_TOKENS;
  const callOptions = dialect.callOptions({ id, url, settings, windowTokens });
  const limits = silenceLimits(settings, url);
  const images = new Images(readBlob, dialect.maxImageBytes);

  async function attempt(
    request: ModelRequest,
    { onDelta }: ModelCallOptions,
    stop: AbortController,
  ): ReturnType<Model["reply"]> {
    const prepared = await Promise.all([credential.secret(), images.load(request.messages)]).catch(preparationFailure);
    if ("kind" in prepared) return { failure: prepared };
    const [secret, loaded] = prepared;

    const builder = new ReplyBuilder((kind, text) => stop.signal.aborted || onDelta(kind, text));
    const idle = new IdleLimit(limits, () => stop.abort());
    try {
      const prompt = buildPrompt(request, (image) => images.partsFor(image, loaded));
      dialect.adaptPrompt?.(prompt);
      const { stream } = await client.doStream({
        ...callOptions,
        prompt,
        tools: request.tools.map((tool) => ({ ...buildTool(tool), ...dialect.toolOptions })),
        toolChoice: { type: request.toolChoice },
        headers: dialect.authHeaders(credential.type, secret),
        abortSignal: stop.signal,
      });
      const reply = await readReply(stream, builder, idle);
      identifyCalls(reply.parts, request);
      return reply;
    } catch (error) {
      stop.abort();
      const call = { model, provider, url, credential, secret, idle };
      const failure = describeFailure(error, { ...call, hasImages: loaded.size > 0, charsReceived: builder.chars });
      if (failure.code === "image_refused") images.refuse(loaded.keys());
      return { failure };
    } finally {
      idle.stop();
    }
  }

  return {
    reply: (request, call) => abortable(call.signal, (stop) => attempt(request, call, stop)),
    costCents: (usage) => costCents(usage, settings.price, listed),
  };
}
