import type { IncomingMessage, ServerResponse } from "node:http";
import { type GitRequest, passBack, sendToHost } from "../../../infra/code-host/forward.ts";
import type { Key, Keyring } from "../../../infra/code-host/keyring.ts";
import { readPush, rejectionOf } from "../../../infra/code-host/receive-pack.ts";
import { fullNameOf, hostedRepository, isSameRepository, urlOf } from "../../../infra/code-host/repositories.ts";
import type { GitSetting } from "../../../infra/git/settings.ts";
import type { Log } from "../../../infra/log.ts";
import type { HostedRepository, Push } from "../../../schemas/code-host.ts";
import { StintError } from "../../../schemas/errors.ts";
import { openRunServer, type RunServer } from "../run-server.ts";

const ROUTE = /^\/(\d+)\/(.+?)\/(info\/refs\?service=git-(?:upload|receive)-pack|git-(?:upload|receive)-pack)$/;

interface Services {
  repositories: readonly HostedRepository[];
  keyring: Keyring;
  objectionTo(push: Push, leaving: AbortSignal): Promise<string | undefined>;
  log: Log;
}

export interface GitGateway extends RunServer {
  /** They send git here, whatever the remote is called and however the command is spelt. */
  settings: GitSetting[];
}

/** Stands in for the code host in git's smart HTTP, and adds the token that a run's processes do not have. */
export async function openGitGateway(services: Services): Promise<GitGateway> {
  const server = await openRunServer({
    turnAway: (response, message) => refuse(response, 403, message),
    serve: (request, response) =>
      serve(services, request, response).catch(async (error: unknown) => {
        if (response.headersSent || response.destroyed) throw error;
        if (!(error instanceof StintError)) services.log.error({ err: error }, "git gateway failed");
        const isRefusal = error instanceof StintError && error.kind !== "unavailable";
        refuse(
          response,
          isRefusal ? 403 : 502,
          error instanceof StintError ? error.message : "Stint failed. See the worker's log.",
        );
      }),
  });
  const rewrites = services.repositories.flatMap((repository, index) =>
    [urlOf(repository), repository.remote.replace(/(\.git)?\/*$/, "")].map((url): GitSetting => [
      `url.${server.url}/${index}/${fullNameOf(repository)}.insteadOf`,
      url,
    ]),
  );
  const settings: GitSetting[] = [
    [`http.${server.url}/.extraHeader`, `Authorization: Bearer ${server.token}`],
    [`http.${server.url}/.proxy`, ""],
  ];
  return { ...server, settings: [...rewrites, ...settings] };
}

async function serve(services: Services, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const { repositories, keyring } = services;
  const [, index, name, path = ""] = ROUTE.exec(request.url ?? "") ?? [];
  const host = repositories[Number(index)]?.host;
  const named = host && hostedRepository(`${host}/${name}`, [host]);
  const isListing = path.startsWith("info/");
  if (!named || request.method !== (isListing ? "GET" : "POST"))
    return refuse(response, 404, "Stint's gateway serves only git's fetch and push.");

  // Git rewrites URLs by their start, so acme/app-docs comes here along with acme/app. It gets what anybody would.
  const own = repositories.find((each) => isSameRepository(each, named));
  const isPush = path.endsWith("receive-pack");
  if (isPush && !own) return refuse(response, 403, `${fullNameOf(named)} is not one of this space's repositories.`);
  const key = async (): Promise<Key | undefined> =>
    own && (isPush ? keyring.requireKey(own, "push") : keyring.keyFor(own, "read"));

  const leaving = new AbortController();
  response.once("close", () => leaving.abort());
  const asked = { repository: own ?? named, path, headers: request.headers, signal: leaving.signal };
  // Every fetch and push starts with the listing, and it has no body, so it is what can be tried again.
  if (isListing) {
    const list = async (used: Key | undefined): Promise<void> =>
      passBack(asked, await sendToHost(asked, used), response);
    return keyring.retrying(async (using) => list(using(await key())), leaving.signal);
  }
  const body = isPush ? await admitPush(services, asked, request, response) : request;
  if (body) await passBack(asked, await sendToHost({ ...asked, body }, await key()), response);
}

/** What to send on, or undefined when git has had its answer. All of a push's refs go through, or none. */
async function admitPush(
  services: Services,
  { repository, headers, signal }: GitRequest,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<AsyncIterable<Buffer> | undefined> {
  if (headers["content-encoding"]) throw new StintError("invalid", "push_unreadable", "Send the push uncompressed.");
  const push = await readPush(request);
  const { updates, body } = push;
  // Before a large pack git tries the connection with no refs at all.
  const objection =
    updates.length === 0 ? "" : await services.objectionTo({ repository: urlOf(repository), updates }, signal);
  if (objection === undefined) return body;
  // Git reads no answer before it has sent its pack.
  for await (const _ of body);
  response.writeHead(200, { "content-type": "application/x-git-receive-pack-result" });
  response.end(objection && rejectionOf(push, objection));
  return undefined;
}

/** Git shows a refusal's text when it is plain. */
function refuse(response: ServerResponse, status: number, message: string): void {
  response.writeHead(status, { "content-type": "text/plain; charset=utf-8" }).end(`${message}\n`);
}
