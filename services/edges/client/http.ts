import { type ErrorKind, messageOf, StintError } from "../../../schemas/errors.ts";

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

export interface HttpResponse {
  status: number;
  text: AsyncIterable<string>;
}

/** All that differs between Node.js and a browser. */
export type Transport = (
  url: string,
  request: { method: string; headers: Record<string, string>; body?: string; signal?: AbortSignal },
) => Promise<HttpResponse>;

/** Resolves with a successful response. */
export async function send(
  transport: Transport,
  { url, token }: Endpoint,
  request: HttpRequest,
): Promise<HttpResponse> {
  const { method, path, signal } = request;
  const headers = { ...request.headers, authorization: `Bearer ${token}`, "content-type": "application/json" };
  const body = request.body === undefined ? undefined : JSON.stringify(request.body);
  const response = await transport(url.replace(/\/$/, "") + path, { method, headers, body, signal }).catch(
    (cause: unknown) => {
      throw unreachable(url, cause);
    },
  );
  if (response.status === 200) return response;

  const { error } = await readJson<{ error?: { code?: string; message?: string } }>(response, url);
  if (!error?.code || !error.message) throw notStint(response, url);
  throw new StintError(KIND_OF[response.status] ?? "unavailable", error.code, error.message);
}

export async function readJson<Body>(response: HttpResponse, url: string): Promise<Body> {
  try {
    let json = "";
    for await (const text of response.text) json += text;
    return JSON.parse(json) as Body;
  } catch (cause) {
    throw cause instanceof SyntaxError ? notStint(response, url) : unreachable(url, cause);
  }
}

function unreachable(url: string, cause: unknown): StintError {
  // A host with several addresses fails with an error that has a code and no message.
  const reason = messageOf(cause) || (cause as { code?: string }).code;
  const message = `Cannot reach Stint at ${url} (${reason}). Start it, or correct STINT_URL.`;
  return new StintError("unavailable", "server_unreachable", message, { cause });
}

function notStint({ status }: HttpResponse, url: string): StintError {
  const message = `${url} answered HTTP ${status}, and not as Stint does. Check STINT_URL.`;
  return new StintError("unavailable", "unexpected_answer", message);
}
