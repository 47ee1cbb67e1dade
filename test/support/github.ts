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

interface Issued {
  token: string;
  repositories: string[];
  permissions: Record<string, string>;
  expiresAtMs: number;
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
    lifetimeMs: 3_600_000,
    tokens: [] as Issued[],
    pulls: [] as { number: number; html_url: string; head: string; base: string; title: string }[],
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
    if (!issued.repositories.includes(name)) return 404;
    return [level, "write"].includes(issued.permissions[permission] ?? "") ? 200 : 403;
  }

  function asApp(call: string, body: any): Answer {
    const [, name] = /^GET \/repos\/acme\/([^/]+)\/installation$/.exec(call) ?? [];
    if (name) return state.installedOn.includes(name) ? [200, { id: 7 }] : [404, { message: "Not Found" }];
    const { repositories = state.installedOn, permissions = { contents: "write", pull_requests: "write" } } = body;
    if (call !== "POST /app/installations/7/access_tokens") return [404, { message: "Not Found" }];
    if (!repositories.every((each: string) => state.installedOn.includes(each)))
      return [422, { message: "Not accessible" }];
    const [token, expiresAtMs] = [`ghs_${randomBytes(18).toString("hex")}`, Date.now() + state.lifetimeMs];
    state.tokens.push({ token, repositories, permissions, expiresAtMs, isRevoked: false });
    return [201, { token, expires_at: new Date(expiresAtMs).toISOString(), permissions }];
  }

  function api(call: string, query: URLSearchParams, token: string, body: any): Answer {
    if (/\/(installation|access_tokens)$/.test(call))
      return isAppsJwt(token) ? asApp(call, body) : [401, { message: "A JSON web token could not be decoded" }];
    if (call === "DELETE /installation/token") {
      const issued = live().find((each) => each.token === token);
      if (issued) issued.isRevoked = true;
      return issued ? [204] : [401, { message: "Bad credentials" }];
    }
    const [, method, name = "", pulls] = /^(\w+) \/repos\/acme\/([^/]+)(\/pulls)?$/.exec(call) ?? [];
    const status = check(token, name, "pull_requests", method === "GET" ? "read" : "write");
    if (status !== 200) return [status, { message: "Resource not accessible" }];
    if (!pulls) return [200, { default_branch: "main" }];
    if (method === "GET")
      return [
        200,
        state.pulls.filter(({ head, base }) => `acme:${head}` === query.get("head") && base === query.get("base")),
      ];
    if (!branches(name).includes(body.head))
      return [
        422,
        { message: "Validation Failed", errors: [{ resource: "PullRequest", field: "head", code: "invalid" }] },
      ];
    const number = state.pulls.length + 1;
    state.pulls.push({ ...body, number, html_url: `${url}/acme/${name}/pull/${number}` });
    return [201, state.pulls.at(-1)];
  }

  async function serve(request: IncomingMessage, response: ServerResponse) {
    const { pathname, searchParams } = new URL(request.url!, url);
    const [scheme, given = ""] = request.headers.authorization?.split(" ") ?? [];
    if (!pathname.startsWith("/api/v3/")) {
      const token = scheme === "Basic" ? Buffer.from(given, "base64").toString().split(":")[1]! : "";
      const level = request.url!.endsWith("receive-pack") ? "write" : "read";
      const status = check(token, pathname.split("/")[2]!.replace(/\.git$/, ""), "contents", level);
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
