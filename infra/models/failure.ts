import { AISDKError, APICallError } from "@ai-sdk/provider";
import { type ModelCredential, type Provider } from "../../schemas/credentials.ts";
import { messageOf } from "../../schemas/errors.ts";
import type { ModelFailure } from "../../schemas/model.ts";
import { PROVIDER_VARIABLES } from "../../schemas/provider-variables.ts";
import { parseJson } from "../http/client.ts";
import { retryAfterMs } from "../http/retry-after.ts";
import type { IdleLimit } from "./idle-limit.ts";
import { blamesImages, isOverflow, isSpentQuota, type ProviderError, readProviderError } from "./provider-error.ts";
import { StreamedError, UnusableReply } from "./read-reply.ts";
import { CutStream, NoResponse, UnexpectedResponse } from "./transport.ts";

export interface FailedCall {
  model: string;
  provider: Provider;
  url: string;
  credential: ModelCredential;
  secret: string | undefined;
  hasImages: boolean;
  charsReceived: number;
  idle: Pick<IdleLimit, "expired" | "seconds" | "setting">;
}

const MAX_LINE_CHARS = 700;

/** Anything shorter is a stand-in such as "none", and hiding it would garble ordinary words. */
export const MIN_KEY_CHARS = 8;

const fatal = (code: string, message: string): ModelFailure => ({ kind: "fatal", code, message });
const transient = (code: string, message: string): ModelFailure => ({ kind: "transient", code, message });

function keyRemedy({ provider, credential, secret }: FailedCall): string {
  const variable = PROVIDER_VARIABLES[provider].apiKey;
  if (secret === undefined) return `No key was sent: set ${variable}.`;
  return {
    adapter: "Correct the secret that the agent's model_access names.",
    caller: `Correct ${variable} in your environment.`,
    store: "Store a valid one with `stint auth`.",
    server: `Correct ${variable} in the server's environment, and restart the server.`,
  }[credential.source];
}

function urlRemedy({ provider, url, credential }: FailedCall): string {
  if (credential.baseUrl === undefined) return "Check the network and HTTPS_PROXY.";
  const name = credential.source === "store" ? "the base URL in `stint auth`" : PROVIDER_VARIABLES[provider].baseUrl;
  return `Check that server and ${name}${url.endsWith("/v1") ? "" : ", which usually ends in /v1"}.`;
}

function classify(error: ProviderError, call: FailedCall): ModelFailure {
  const { status, labels, message, windowTokens } = error;
  const { model, url } = call;
  if (status === 401) return fatal("bad_key", `${url} did not accept the key. ${keyRemedy(call)}`);
  if (isSpentQuota(error)) {
    return fatal(
      "quota_spent",
      `The quota or credit for ${model} is spent. Add credit, raise its limit or use another key.`,
    );
  }
  if (call.hasImages && blamesImages(error)) {
    return transient("image_refused", `${model} refused the images, so the next request leaves them out.`);
  }
  if (isOverflow(error)) {
    const cause = `The request is too long for ${model}. Check ctx_window and max_output_tokens.`;
    return { kind: "overflow", code: "context_overflow", message: cause, ...(windowTokens && { windowTokens }) };
  }
  if (status === 429) return transient("rate_limited", `${model} is rate limited.`);
  if (status === 503 || status === 529) return transient("overloaded", `${model} is overloaded.`);
  if (status === 408) return transient("request_timeout", `${url} timed out.`);
  if (status === 409) return transient("conflict", `${url} met a conflict of its own.`);
  if (status >= 500) return transient("server_error", `${url} failed.`);
  const namesModel = status === 404 ? /model/i : /(invalid|unknown|not a valid) model|model .{0,80}not (exist|found)/i;
  if (labels.includes("model_not_found") || namesModel.test(message)) {
    return fatal("model_not_found", `${url} has no model ${model} for this key. Check the name, or choose another.`);
  }
  if (status === 403) return fatal("forbidden", `The key may not use ${model}. Check its rights with the provider.`);
  if (status === 404 || status === 405)
    return fatal("endpoint_not_found", `${url} serves no such API. ${urlRemedy(call)}`);
  return fatal("request_refused", `${model} refused the request. Check the settings, or choose another model.`);
}

function fromProvider(error: ProviderError, call: FailedCall): ModelFailure {
  const failure = classify(error, call);
  const quote = error.message && !error.message.startsWith("<") ? `: ${error.message}` : "";
  return { ...failure, message: `${failure.message} (HTTP ${error.status}${quote})` };
}

function fromResponse({ status, headers, body }: UnexpectedResponse, call: FailedCall): ModelFailure {
  if (status >= 300 && status < 400) {
    const target = String(headers.location ?? "another address").split("?")[0];
    return fatal(
      "redirected",
      `${call.url} redirects to ${target}, and a key is never sent on. Use the final base URL.`,
    );
  }
  if (status < 300 && !Object(parseJson(body)).error) {
    const message = `${call.url} did not answer with a model's stream. ${urlRemedy(call)}`;
    return { kind: "unreachable", code: "not_a_stream", message };
  }
  const failure = fromProvider(readProviderError(body, status < 300 ? undefined : status), call);
  const wait = failure.kind === "transient" ? retryAfterMs(headers, Date.now()) : undefined;
  return wait === undefined ? failure : { ...failure, retryAfterMs: wait };
}

function describe(error: unknown, call: FailedCall): ModelFailure {
  const { model, url, idle, charsReceived } = call;
  if (idle.expired) {
    const message = `${model} was silent for ${idle.seconds} s after ${charsReceived} characters. If it needs longer, raise ${idle.setting}.`;
    return { kind: error instanceof NoResponse ? "unreachable" : "transient", code: "stream_idle", message };
  }
  if (error instanceof NoResponse) {
    return {
      kind: "unreachable",
      code: "no_response",
      message: `Cannot reach ${url}: ${error.message}. ${urlRemedy(call)}`,
    };
  }
  if (error instanceof UnexpectedResponse) return fromResponse(error, call);
  if (error instanceof StreamedError) return fromProvider(readProviderError(error.body), call);
  if (error instanceof UnusableReply) return fatal(error.code, `The reply of ${model} ${error.message}`);
  // The clients throw an error that opens the stream, and pass on a later one.
  if (APICallError.isInstance(error) && error.responseBody)
    return fromProvider(readProviderError(error.responseBody), call);
  if (error instanceof CutStream || AISDKError.isInstance(error)) {
    const reason = error.message && ` (${error.message})`;
    return transient("stream_cut", `The stream of ${model} broke after ${charsReceived} characters.${reason}`);
  }
  return fatal("call_failed", `The call to ${model} failed: ${messageOf(error)}`);
}

/** Makes one line of text that came from a server, which may echo the key. */
export function toLine(text: string, secret?: string): string {
  const hidden = secret && secret.length >= MIN_KEY_CHARS ? text.replaceAll(secret, "[redacted]") : text;
  const line = hidden.replace(/[\s\p{Cc}]+/gu, " ");
  return (line.length > MAX_LINE_CHARS ? `${line.slice(0, MAX_LINE_CHARS)}…` : line).toWellFormed();
}

export function describeFailure(error: unknown, call: FailedCall): ModelFailure {
  const failure = describe(error, call);
  return { ...failure, message: toLine(failure.message, call.secret) };
}
