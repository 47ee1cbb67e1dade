import type { LanguageModelV4, LanguageModelV4CallOptions } from "@ai-sdk/provider";
import type { ReplyPart } from "../../schemas/conversation.ts";
import type { ModelCredential } from "../../schemas/credentials.ts";
import type { ModelCallOptions, ModelFailure, ModelReply } from "../../schemas/model.ts";
import type { RunSettings } from "../../schemas/settings/agent.ts";
import { abortable } from "../async/abort.ts";
import { endpointUrl, splitModelName } from "./endpoint.ts";
import { describeFailure } from "./failure.ts";
import { IdleLimit, silenceLimits } from "./idle-limit.ts";
import { DIALECTS, preparationFailure } from "./model.ts";
import { readReply } from "./read-reply.ts";
import { ReplyBuilder } from "./reply-builder.ts";
import { readArguments } from "./tool-calls.ts";
import { fetchDocument, fetchStream, UnexpectedResponse } from "./transport.ts";
import { readUsage } from "./usage.ts";

/** A request that another program wrote, in a provider's own format. */
export interface ForeignCall {
  api: keyof typeof DIALECTS;
  headers: Record<string, string>;
  body: string;
  streams: boolean;
}

export interface Access {
  settings: RunSettings;
  credential: ModelCredential;
}

/** `bytes` is the response as it came, and `refusal` the provider's own answer to a request that it turned down. */
export type Forwarded = (ModelReply & { bytes: Buffer }) | { failure: ModelFailure; refusal?: UnexpectedResponse };

/** The client only reads the response: its request is swapped for the foreign one. */
const UNSENT: LanguageModelV4CallOptions = { prompt: [], maxOutputTokens: 1 };

/** Sends the call with the run's key, and reads the reply as the harness would. Rejects only when `signal` aborts. */
export function forward(call: ForeignCall, access: Access, { signal, onDelta }: ModelCallOptions): Promise<Forwarded> {
  return abortable(signal, async (stop) => {
    const { settings, credential } = access;
    const { provider, id } = splitModelName(settings.model);
    const url = endpointUrl(provider, credential.baseUrl);
    const signed = await sign(call, credential).catch(preparationFailure);
    if ("kind" in signed) return { failure: signed };

    const chunks: Uint8Array[] = [];
    const { dialect } = await DIALECTS[call.api]();
    const client = dialect.createClient(id, url, async (target) => {
      const init = { headers: signed.headers, body: call.body, signal: stop.signal };
      const { body } = await (call.streams ? fetchStream : fetchDocument)(target, init);
      const copying = new TransformStream<Uint8Array, Uint8Array>({
        transform(chunk, controller) {
          chunks.push(chunk);
          controller.enqueue(chunk);
        },
      });
      return new Response(body?.pipeThrough(copying));
    });
    const builder = new ReplyBuilder((kind, text) => stop.signal.aborted || onDelta(kind, text));
    const idle = new IdleLimit(silenceLimits(settings, url), () => stop.abort());
    try {
      const reply = call.streams
        ? await readReply((await client.doStream(UNSENT)).stream, builder, idle)
        : await readWhole(client);
      return { ...reply, bytes: Buffer.concat(chunks) };
    } catch (error) {
      stop.abort();
      const failed = { model: settings.model, provider, url, credential, secret: signed.secret, idle };
      const failure = describeFailure(error, { ...failed, hasImages: false, charsReceived: builder.chars });
      return { failure, refusal: error instanceof UnexpectedResponse ? error : undefined };
    } finally {
      idle.stop();
    }
  });
}

/** Anthropic counts a request's tokens for free. Rejects when it does not. */
export async function countTokens(call: ForeignCall, { credential }: Access, signal: AbortSignal): Promise<string> {
  const { headers } = await sign(call, credential);
  const url = `${endpointUrl("anthropic", credential.baseUrl)}/messages/count_tokens`;
  return (await fetchDocument(url, { headers, body: call.body, signal })).text();
}

async function sign(
  call: ForeignCall,
  credential: ModelCredential,
): Promise<{ secret: string | undefined; headers: Record<string, string> }> {
  const [secret, { dialect }] = await Promise.all([credential.secret(), DIALECTS[call.api]()]);
  // Joins the beta features that both ask for.
  const headers = new Headers({ ...call.headers, "content-type": "application/json" });
  for (const [name, value] of Object.entries(dialect.authHeaders(credential.type, secret))) {
    if (value !== undefined) headers.append(name, value);
  }
  return { secret, headers: Object.fromEntries(headers) };
}

async function readWhole(client: LanguageModelV4): Promise<ModelReply> {
  const { content, usage, finishReason } = await client.doGenerate(UNSENT);
  const parts = content.flatMap((part): ReplyPart[] => {
    if (part.type === "tool-call")
      return [{ type: "toolCall", id: part.toolCallId, name: part.toolName, ...readArguments(part.input, false) }];
    return part.type === "text" ? [{ type: "text", text: part.text.toWellFormed() }] : [];
  });
  return { parts, usage: readUsage(usage), truncated: finishReason.unified === "length" };
}
