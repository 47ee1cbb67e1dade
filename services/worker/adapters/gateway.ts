import { createHash, randomBytes, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { mkdtemp } from "node:fs/promises";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { type AddressInfo, createServer as createSocketServer, type Server } from "node:net";
import { join } from "node:path";
import { getRequestListener } from "@hono/node-server";
import { splitModelName } from "../../../infra/models/endpoint.ts";
import { parseJson, readText } from "../../../infra/models/http.ts";
import { RequestBody } from "../../../machines/adapters/wire.ts";
import type { Provider } from "../../../schemas/credentials.ts";
import { HeldRequest, refuse } from "./held-request.ts";

const MAX_REQUEST_BYTES = 64 * 1024 * 1024;

/** A token opens its run's model, and none of the provider's other APIs. */
const ROUTES: Record<Provider, Record<string, HeldRequest["api"] | undefined>> = {
  anthropic: { "/v1/messages": "anthropic", "/v1/messages/count_tokens": "anthropic" },
  openai: { "/v1/chat/completions": "chat", "/v1/responses": "responses" },
};

export interface Gateway {
  url: string;
  mcpUrl: string;
  /** Opens both. */
  token: string;
  /** Also serves on a unix socket, which a sandbox with no network can be shown. Resolves with its path. */
  openSocket(): Promise<string>;
  close(): void;
}

interface Services {
  model: string;
  onModelRequest(request: HeldRequest, path: string): void;
  mcp(request: Request): Promise<Response>;
}

/** A server on loopback for one program: the model proxy and Stint's tools. Its token ends with it. */
export async function openGateway(services: Services): Promise<Gateway> {
  const token = `stint-run-${randomBytes(24).toString("hex")}`;
  const routes = ROUTES[splitModelName(services.model).provider];
  const serveMcp = getRequestListener((request) => services.mcp(request), { overrideGlobalObjects: false });

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (!carries(request, token)) return refuse(response, 401, "This is not the run's token.");
    const [path = ""] = (request.url ?? "").split("?");
    if (path === "/mcp") return serveMcp(request, response);
    const api = request.method === "POST" ? routes[path] : undefined;
    if (!api) return refuse(response, 404, `For ${services.model}, post to ${Object.keys(routes).join(" or ")}.`);
    const body = RequestBody.safeParse(parseJson(await readText(request, MAX_REQUEST_BYTES))).data;
    if (!body) return refuse(response, 400, `Send a JSON object of at most ${MAX_REQUEST_BYTES} bytes.`);
    services.onModelRequest(new HeldRequest(api, request.headers, body, response), path);
  }

  const server = createServer({ keepAliveTimeout: 0 }, (request, response) => {
    serve(request, response).catch(() => response.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  let sockets: { folder: string; server: Server } | undefined;
  return {
    url,
    mcpUrl: `${url}/mcp`,
    token,
    async openSocket() {
      // Not TMPDIR or Stint's home, which can be too long for a socket's path.
      const folder = await mkdtemp("/tmp/stint-gateway-");
      sockets = { folder, server: createSocketServer((socket) => server.emit("connection", socket)) };
      await once(sockets.server.listen(join(folder, "socket")), "listening");
      return join(folder, "socket");
    },
    close() {
      server.close().closeAllConnections();
      sockets?.server.close();
      if (sockets) rmSync(sockets.folder, { recursive: true, force: true });
    },
  };
}

function carries({ headers }: IncomingMessage, token: string): boolean {
  const digest = (text: unknown): Buffer => createHash("sha256").update(String(text)).digest();
  const offered = [headers["x-api-key"], headers.authorization?.replace(/^Bearer /i, "")];
  return offered.some((each) => timingSafeEqual(digest(each), digest(token)));
}
