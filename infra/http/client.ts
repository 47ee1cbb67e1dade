import { createRequire } from "node:module";
import type * as Undici from "undici";
import { isLocal } from "./is-local.ts";

export type HttpResponse = Undici.Dispatcher.ResponseData;

export interface HttpRequest {
  headers: Record<string, string>;
  /** With a body the request is a POST. */
  body?: string;
  signal: AbortSignal | undefined;
}

/** Callers set their own limits. Those of `fetch` would end a slow local model's first token at 300 s. */
const NO_TIMEOUTS = { headersTimeout: 0, bodyTimeout: 0 };

/** With HTTP/2 all runs would share one connection, and a retry would go down the same one that had gone silent. */
const ONE_REQUEST_A_CONNECTION = { allowH2: false };

const agents: { Agent?: Undici.Dispatcher; EnvHttpProxyAgent?: Undici.Dispatcher } = {};

export function agentFor(url: string): Undici.Dispatcher {
  const kind = isLocal(url) ? "Agent" : "EnvHttpProxyAgent";
  // It is slow to load, and most commands never need it.
  return (agents[kind] ??= new (createRequire(import.meta.url)("undici") as typeof Undici)[kind](
    ONE_REQUEST_A_CONNECTION,
  ));
}

/** Follows no redirect, so a key reaches only the URL it is sent to. HTTPS_PROXY applies unless the URL is local. */
export async function send(url: string, { headers, body, signal }: HttpRequest): Promise<HttpResponse> {
  const { origin, pathname, search } = new URL(url);
  const method = body === undefined ? "GET" : "POST";
  return agentFor(url).request({ origin, path: pathname + search, method, headers, body, signal, ...NO_TIMEOUTS });
}

/** Reads little more than `maxBytes`, and drops the rest. */
export async function readText(body: AsyncIterable<Uint8Array>, maxBytes = 65_536): Promise<string> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of body) {
    chunks.push(chunk);
    bytes += chunk.length;
    if (bytes > maxBytes) break;
  }
  return Buffer.concat(chunks).toString();
}

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Node reports a refused connection to a name with several addresses with a code and an empty message. */
export function describeNetworkError(error: unknown): string {
  const { message, code } = error as NodeJS.ErrnoException;
  return message || (code ?? "no connection");
}
