import type { IncomingHttpHeaders, ServerResponse } from "node:http";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import type { HostedRepository } from "../../schemas/code-host.ts";
import { StintError } from "../../schemas/errors.ts";
import { agentFor, describeNetworkError, type HttpResponse, readText } from "../http/client.ts";
import { CodeHostError } from "./error.ts";
import { gitAuthorization, type Key } from "./keyring.ts";
import { urlOf } from "./repositories.ts";

const PASSED_ON = ["accept", "content-type", "content-length", "content-encoding", "git-protocol", "user-agent"];
const PASSED_BACK = ["content-type", "content-encoding", "cache-control"];

export interface GitRequest {
  repository: HostedRepository;
  /** What follows the repository's URL. */
  path: string;
  headers: IncomingHttpHeaders;
  body?: AsyncIterable<Buffer>;
  signal: AbortSignal;
}

/** Sends one request of git's smart HTTP to the code host. It follows no redirect, and holds no pack in memory. */
export async function sendToHost(
  { repository, path, headers, body, signal }: GitRequest,
  key: Key | undefined,
): Promise<HttpResponse> {
  const { origin, pathname } = new URL(urlOf(repository));
  const request = {
    origin,
    path: `${pathname}.git/${path}`,
    method: body ? "POST" : "GET",
    headers: { ...pick(headers, PASSED_ON), ...(key && { authorization: gitAuthorization(key) }) },
    body: body && Readable.from(body, { objectMode: false }),
    signal,
  };
  return agentFor(origin)
    .request(request)
    .catch((error: unknown) => {
      const message = `Cannot reach ${origin} (${describeNetworkError(error)}). Try again later.`;
      throw new StintError("unavailable", "code_host_unavailable", message);
    });
}

/** A refusal is thrown, not passed on: a 401 would have git ask for a password. */
export async function passBack(
  { repository }: GitRequest,
  answer: HttpResponse,
  response: ServerResponse,
): Promise<void> {
  const { statusCode, headers, body } = answer;
  if (statusCode === 200) return pipeline(body, response.writeHead(200, pick(headers, PASSED_BACK)));
  const text = await readText(body, 1000);
  const said = String(headers["content-type"]).startsWith("text/plain") ? ` (${text.trim().slice(0, 300)})` : "";
  const isPassing = statusCode >= 500 || statusCode === 429;
  const remedy = isPassing
    ? "Try again later."
    : "Check its name, and that the server's app or token may do this there.";
  const message = `${urlOf(repository)} answered ${statusCode}${said}. ${remedy}`;
  throw new CodeHostError(statusCode, isPassing ? "unavailable" : "forbidden", "code_host_refused", message);
}

function pick(headers: IncomingHttpHeaders, names: string[]): Record<string, string> {
  return Object.fromEntries(names.flatMap((name) => (headers[name] ? [[name, String(headers[name])]] : [])));
}
