import { StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { fetch, type RequestInit } from "undici";
import { agentFor } from "../../../infra/http/client.ts";

/** MCP over HTTP. It goes through the proxy as model calls do, and ends the session over an answer that is too large. */
export class HttpTransport extends StreamableHTTPClientTransport {
  /** Why the session was ended, if it was. */
  ending: string | undefined;

  constructor(url: string, headers: Record<string, string>, maxBytes: number) {
    super(new URL(url), {
      requestInit: { headers },
      fetch: (target, init) => this.#fetch(String(target), init as RequestInit, maxBytes),
    });
  }

  async #fetch(url: string, init: RequestInit, maxBytes: number): Promise<Response> {
    const { status, statusText, headers, body } = await fetch(url, { ...init, dispatcher: agentFor(url) });
    let bytes = 0;
    const counter = new TransformStream<Uint8Array, Uint8Array>({
      transform: async (chunk, controller) => {
        bytes += chunk.length;
        if (bytes <= maxBytes) return controller.enqueue(chunk);
        this.ending = `It sent a message of more than ${maxBytes} bytes.`;
        // A stream that only broke would leave its call waiting until the time-out.
        await this.close();
        controller.terminate();
      },
    });
    return new Response(body?.pipeThrough(counter), { status, statusText, headers: [...headers] });
  }
}
