import { spawn } from "node:child_process";
import { generateKeyPairSync, randomBytes, verify } from "node:crypto";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { onLoopback } from "./loopback.ts";
import { git, newFolder, repository } from "./repositories.ts";

const keys = generateKeyPairSync("rsa", { modulusLength: 2048 });

export const APP = { appId: "4711", privateKey: keys.privateKey.export({ type: "pkcs1", format: "pem" }).toString() };
export const PERSONAL_TOKEN = "github_pat_made_up_for_tests";

type Answer = [status: number, body?: unknown, headers?: Record<string, string>];

const NOT_FOUND: Answer = [404, { message: "Not Found" }];
const invalid = (error: object): Answer => [
  422,
  { message: "Validation Failed", errors: [{ resource: "PullRequest", code: "custom", ...error }] },
];

interface Issued {
  token: string;
  repositories: string[];
  permissions: Record<string, string>;
  expiresAtMs: number;
  /** How many more requests reach a server that has not heard of it. */
  unknownFor: number;
  isRevoked: boolean;
}

/**
 * A GitHub Enterprise Server on loopback, for the current test: the REST routes that Stint uses, as GitHub documents
 * them, and `git http-backend` behind its tokens. Every repository is private, and belongs to acme.
 */
export async function startGitHub(names = ["app"]) {
  const root = newFolder();
  const source = repository({ "README.md": "Start\n" });
  for (const name of names) git(root, "clone", "--quiet", "--bare", source, `acme/${name}.git`);
  const state = {
    installedOn: [...names],
    installation: 7,
    /** Present names, by old ones. */
    renamed: {} as Record<string, string>,
    lifetimeMs: 3_600_000,
    /** A new token's first requests get this status. */
    lag: { requests: 0, status: 401 },
    tokens: [] as Issued[],
    pulls: [] as { number: number; html_url: string; head: { ref: string }; base: { ref: string }; title: string }[],
    /** Each is given once, in place of the answer to a call that starts with its text. */
    faults: [] as [call: string, ...Answer][],
    calls: [] as string[],
  };
  const live = () => state.tokens.filter(({ isRevoked, expiresAtMs }) => !isRevoked && expiresAtMs > Date.now());

  /** 200 when the token may do this, else what GitHub answers. */
  function check(token: string, name: string, permission: string, level: "read" | "write"): number {
    if (token === PERSONAL_TOKEN) return 200;
    const issued = live().find((each) => each.token === token);
    if (!issued) return 401;
    if (issued.unknownFor-- > 0) return state.lag.status;
    if (!issued.repositories.includes(name)) return 404;
    if (permission === "metadata") return 200;
    return [level, "write"].includes(issued.permissions[permission] ?? "") ? 200 : 403;
  }

  function asApp(call: string, body: any): Answer {
    const [, name] = /^GET \/repos\/acme\/([^/]+)\/installation$/.exec(call) ?? [];
    if (name) return state.installedOn.includes(name) ? [200, { id: state.installation }] : NOT_FOUND;
    if (call !== `POST /app/installations/${state.installation}/access_tokens`) return NOT_FOUND;
    const { repository_ids: ids, permissions = { contents: "write", pull_requests: "write" } } = body;
    const repositories = body.repositories ?? ids?.map((id: number) => names[id - 1]) ?? state.installedOn;
    if (repositories.length > 500 || !repositories.every((each: string) => state.installedOn.includes(each)))
      return [422, { message: "A repository does not exist or is not accessible to the installation." }];
    // ghs_APPID_JWT, which is several hundred characters long.
    const token = `ghs_${APP.appId}_${[30, 280, 64].map((bytes) => randomBytes(bytes).toString("base64url")).join(".")}`;
    const expiresAtMs = Date.now() + state.lifetimeMs;
    state.tokens.push({
      token,
      repositories,
      permissions,
      expiresAtMs,
      unknownFor: state.lag.requests,
      isRevoked: false,
    });
    return [201, { token, expires_at: new Date(expiresAtMs).toISOString().replace(/\.\d+/, ""), permissions }];
  }

  function api(asked: string, query: URLSearchParams, token: string, body: any): Answer {
    const [, verb, old = "", rest] = /^(\w+) \/repos\/acme\/([^/]+)(.*)$/.exec(asked) ?? [];
    if (state.renamed[old]) {
      const location = `${url}/api/v3/repositories/${names.indexOf(state.renamed[old]) + 1}${rest}`;
      return [verb === "GET" ? 301 : 307, { message: "Moved Permanently" }, { location }];
    }
    const call = asked.replace(/ \/repositories\/(\d+)/, (_, id) => ` /repos/acme/${names[id - 1]}`);
    if (/\/(installation|access_tokens)$/.test(call))
      return isAppsJwt(token) ? asApp(call, body) : [401, { message: "A JSON web token could not be decoded" }];
    if (call === "DELETE /installation/token") {
      const issued = live().find((each) => each.token === token);
      if (!issued || issued.unknownFor-- > 0) return [401, { message: "Bad credentials" }];
      issued.isRevoked = true;
      return [204];
    }
    const [, method, name = "", pulls] = /^(\w+) \/repos\/acme\/([^/]+)(\/pulls)?$/.exec(call) ?? [];
    const status = check(token, name, pulls ? "pull_requests" : "metadata", method === "GET" ? "read" : "write");
    if (status !== 200) return [status, { message: "Resource not accessible" }];
    if (!pulls) return [200, { name, owner: { login: "acme" }, default_branch: "main" }];
    const openFor = (from: string | undefined, to: string | null) =>
      state.pulls.filter(({ head, base }) => head.ref === (from ?? head.ref) && base.ref === to);
    if (method === "GET") return [200, openFor(/^acme:(.*)/.exec(query.get("head") ?? "")?.[1], query.get("base"))];
    if (check(token, name, "contents", "read") !== 200) return invalid({ message: "not all refs are readable" });
    if (!branches(name).includes(body.head)) return invalid({ field: "head", code: "invalid" });
    if (openFor(body.head, body.base).length > 0)
      return invalid({ message: `A pull request already exists for acme:${body.head}.` });
    const number = state.pulls.length + 1;
    const refs = { head: { ref: body.head }, base: { ref: body.base } };
    state.pulls.push({ ...body, ...refs, number, html_url: `${url}/acme/${name}/pull/${number}` });
    return [201, state.pulls.at(-1)];
  }

  async function serve(request: IncomingMessage, response: ServerResponse) {
    const { pathname, searchParams } = new URL(request.url!, url);
    const [scheme, given = ""] = request.headers.authorization?.split(" ") ?? [];
    if (!pathname.startsWith("/api/v3/")) {
      const token = scheme === "Basic" ? Buffer.from(given, "base64").toString().split(":")[1]! : "";
      const level = request.url!.endsWith("receive-pack") ? "write" : "read";
      const asked = pathname.split("/")[2]!.replace(/\.git$/, "");
      const name = state.renamed[asked] ?? asked;
      request.url = request.url!.replace(`/acme/${asked}`, `/acme/${name}`);
      const status = check(token, name, "contents", level);
      if (status === 200) return gitBackend(root, request, response);
      return void response.writeHead(status, { "www-authenticate": 'Basic realm="GitHub"' }).end();
    }
    const call = `${request.method} ${pathname.slice("/api/v3".length)}`;
    state.calls.push(call);
    const body = JSON.parse((await text(request)) || "{}");
    const fault = state.faults.findIndex(([start]) => call.startsWith(start));
    const [status, json, headers] =
      fault === -1 ? api(call, searchParams, given, body) : (state.faults.splice(fault, 1)[0]!.slice(1) as Answer);
    response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(json));
  }

  const bare = (name = "app") => join(root, "acme", `${name}.git`);
  const branches = (name = "app") => git(bare(name), "branch", "--format=%(refname:short)").split("\n");
  const { url } = await onLoopback(createServer((request, response) => void serve(request, response)));
  return Object.assign(state, { url, live, bare, branches });
}

function isAppsJwt(jwt: string): boolean {
  const [header, payload = "", signature = ""] = jwt.split(".");
  if (!verify("sha256", Buffer.from(`${header}.${payload}`), keys.publicKey, Buffer.from(signature, "base64url")))
    return false;
  const { iss, iat, exp } = JSON.parse(Buffer.from(payload, "base64url").toString());
  const now = Date.now() / 1000;
  return String(iss) === APP.appId && iat <= now && now < exp && exp <= now + 600;
}

function gitBackend(root: string, request: IncomingMessage, response: ServerResponse) {
  const [path, query = ""] = request.url!.split("?");
  const env = {
    PATH: process.env.PATH,
    GIT_PROJECT_ROOT: root,
    GIT_HTTP_EXPORT_ALL: "1",
    REMOTE_USER: "token",
    REQUEST_METHOD: request.method,
    PATH_INFO: path,
    QUERY_STRING: query,
    CONTENT_TYPE: request.headers["content-type"],
    HTTP_CONTENT_ENCODING: request.headers["content-encoding"],
    GIT_PROTOCOL: request.headers["git-protocol"] as string | undefined,
  };
  const { stdin, stdout } = spawn("git", ["http-backend"], { env, stdio: ["pipe", "pipe", "ignore"] });
  request.pipe(stdin.on("error", () => {}));
  let head = Buffer.alloc(0);
  stdout.on("data", function readHead(chunk: Buffer) {
    head = Buffer.concat([head, chunk]);
    const end = head.indexOf("\r\n\r\n");
    if (end === -1) return;
    const lines = head.toString("latin1", 0, end).split("\r\n");
    const { Status = "200", ...headers } = Object.fromEntries(lines.map((line) => line.split(": ")));
    response.writeHead(Number.parseInt(Status), headers).write(head.subarray(end + 4));
    stdout.off("data", readHead).pipe(response);
  });
}
