import type { IncomingMessage, ServerResponse } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { parseJson, readText } from "../../../infra/http/client.ts";
import { splitModelName } from "../../../infra/models/endpoint.ts";
import { RequestBody } from "../../../machines/adapters/wire.ts";
import type { Provider } from "../../../schemas/credentials.ts";
import { openRunServer, type RunServer } from "../run-server.ts";
import { HeldRequest, refuse } from "./held-request.ts";

const MAX_REQUEST_BYTES = 64 * 1024 * 1024;

/** A token opens its run's model, and none of the provider's other APIs. */
const ROUTES: Record<Provider, Record<string, HeldRequest["api"] | undefined>> = {
  anthropic: { "/v1/messages": "anthropic", "/v1/messages/count_tokens": "anthropic" },
  openai: { "/v1/chat/completions": "chat", "/v1/responses": "responses" },
};

export interface Gateway extends RunServer {
  /** The token opens this too. */
  mcpUrl: string;
}

interface Services {
  model: string;
  onModelRequest(request: HeldRequest, path: string): void;
  mcp(request: Request): Promise<Response>;
}

/** A server on loopback for one program: the model proxy and Stint's tools. Its token ends with it. */
export async function openGateway(services: Services): Promise<Gateway> {
  const routes = ROUTES[splitModelName(services.model).provider];
  const serveMcp = getRequestListener((request) => services.mcp(request), { overrideGlobalObjects: false });

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const [path = ""] = (request.url ?? "").split("?");
    if (path === "/mcp") return serveMcp(request, response);
    const api = request.method === "POST" ? routes[path] : undefined;
    if (!api) return refuse(response, 404, `For ${services.model}, post to ${Object.keys(routes).join(" or ")}.`);
    const body = RequestBody.safeParse(parseJson(await readText(request, MAX_REQUEST_BYTES))).data;
    if (!body) return refuse(response, 400, `Send a JSON object of at most ${MAX_REQUEST_BYTES} bytes.`);
    services.onModelRequest(new HeldRequest(api, request.headers, body, response), path);
  }

  const server = await openRunServer({ serve, turnAway: (response, message) => refuse(response, 401, message) });
  return { ...server, mcpUrl: `${server.url}/mcp` };
}
