import type { IncomingHttpHeaders, ServerResponse } from "node:http";
import type { ForeignCall } from "../../../infra/models/forward.ts";
import type { RequestBody } from "../../../machines/adapters/wire.ts";

const PASSED_HEADERS = ["anthropic-version", "anthropic-beta", "user-agent"];
const PING_MS = 5000;
const JSON_TYPE = { "content-type": "application/json" };

/** An error that the clients of both providers can read. */
export function refuse(response: ServerResponse, status: number, message: string): void {
  const error = { type: "error", error: { type: "invalid_request_error", message } };
  response.writeHead(status, JSON_TYPE).end(JSON.stringify(error));
}

/** An outside agent's model request. The agent can do nothing until it is answered, which is how Stint sets its pace. */
export class HeldRequest {
  readonly api: ForeignCall["api"];
  readonly headers: Record<string, string>;
  readonly body: RequestBody;
  readonly #response: ServerResponse;

  constructor(api: ForeignCall["api"], headers: IncomingHttpHeaders, body: RequestBody, response: ServerResponse) {
    this.api = api;
    this.headers = Object.fromEntries(
      PASSED_HEADERS.flatMap((name) => (headers[name] ? [[name, String(headers[name])]] : [])),
    );
    this.body = body;
    this.#response = response;
  }

  get streams(): boolean {
    return this.body.stream === true;
  }

  /** False once it is answered, or the agent has given up on it. */
  get isOpen(): boolean {
    return !this.#response.writableEnded && !this.#response.destroyed;
  }

  /** The agent gets a reply only when it is whole, and must not take the wait for a dead connection. */
  keepAlive(): void {
    const response = this.#response;
    if (!this.streams || !this.isOpen || response.headersSent) return;
    response.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders();
    const ping = this.api === "anthropic" ? 'event: ping\ndata: {"type":"ping"}\n\n' : ": ping\n\n";
    const timer = setInterval(() => this.isOpen && response.write(ping), PING_MS);
    response.once("close", () => clearInterval(timer));
  }

  answer(bytes: Buffer | string): void {
    this.keepAlive();
    if (!this.#response.headersSent) this.#response.writeHead(200, JSON_TYPE);
    this.#response.end(bytes);
  }

  refuse(status: number, message: string): void {
    if (this.#response.headersSent) this.drop();
    else refuse(this.#response, status, message);
  }

  drop(): void {
    this.#response.destroy();
  }
}
