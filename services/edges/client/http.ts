import type { IncomingMessage } from "node:http";
import { json } from "node:stream/consumers";
import { type ErrorKind, messageOf, StintError } from "../../../schemas/errors.ts";

/** The server answers within 30 s and keeps its streams alive, so a connection that is silent for longer is dead. */
const SILENCE_MS = 45_000;

const KIND_OF: Record<number, ErrorKind> = {
  400: "invalid",
  401: "forbidden",
  403: "forbidden",
  404: "notFound",
  409: "conflict",
  413: "invalid",
};

export interface Endpoint {
  url: string;
  token: string;
}

export interface HttpRequest {
  method: string;
  /** With its query. */
  path: string;
  headers?: Record<string, string>;
  body?: unknown;
  signal?: AbortSignal;
}

/** Resolves with a successful response. It does without `fetch`, whose loading would double the time of most commands. */
export async function send({ url, token }: Endpoint, request: HttpRequest): Promise<IncomingMessage> {
  const { method, path, body, signal } = request;
  if (!/^https?:\/\//.test(url) || !URL.canParse(url)) {
    const message = `"${url}" is not the address of a server. Write STINT_URL as http://host:port.`;
    throw new StintError("invalid", "url_invalid", message);
  }
  const http = await (url.startsWith("https:") ? import("node:https") : import("node:http"));
  const headers = { ...request.headers, authorization: `Bearer ${token}`, "content-type": "application/json" };

  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    const outgoing = http.request(url.replace(/\/$/, "") + path, { method, headers, signal, timeout: SILENCE_MS });
    outgoing.on("timeout", () => outgoing.destroy(new Error("no answer")));
    outgoing.on("error", reject).on("response", (answer) => {
      // A request that is too large is refused while it is still being written, and the rest has no reader.
      if (answer.statusCode === 413) answer.on("end", () => outgoing.destroy());
      resolve(answer);
    });
    outgoing.end(body === undefined ? undefined : JSON.stringify(body));
  }).catch((cause: unknown) => {
    throw unreachable(url, cause);
  });
  if (response.statusCode === 200) return response;

  const { error } = await readJson<{ error?: { code?: string; message?: string } }>(response, url);
  if (!error?.code || !error.message) throw notStint(response, url);
  throw new StintError(KIND_OF[response.statusCode ?? 0] ?? "unavailable", error.code, error.message);
}

export async function readJson<Body>(response: IncomingMessage, url: string): Promise<Body> {
  try {
    return (await json(response)) as Body;
  } catch (cause) {
    throw cause instanceof SyntaxError ? notStint(response, url) : unreachable(url, cause);
  }
}

function unreachable(url: string, cause: unknown): StintError {
  // A host with several addresses fails with an error that has a code and no message.
  const reason = messageOf(cause) || (cause as NodeJS.ErrnoException).code;
  const message = `Cannot reach Stint at ${url} (${reason}). Start it, or correct STINT_URL.`;
  return new StintError("unavailable", "server_unreachable", message, { cause });
}

function notStint({ statusCode }: IncomingMessage, url: string): StintError {
  const message = `${url} answered HTTP ${statusCode}, and not as Stint does. Check STINT_URL.`;
  return new StintError("unavailable", "unexpected_answer", message);
}
