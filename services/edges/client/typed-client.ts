import type { EventSourceMessage } from "eventsource-parser";
import type { RouteInput, RouteName, RouteOutput, StreamRouteName } from "../../../schemas/api/routes.ts";
import { StintError } from "../../../schemas/errors.ts";
import { type Endpoint, type HttpRequest, type HttpResponse, readJson, send, type Transport } from "./http.ts";

const FIRST_RECONNECT_MS = 100;
const LONGEST_RECONNECT_MS = 2000;

export interface ClientOptions extends Endpoint {
  /** Asked after a stream was cut, in case the server has moved. */
  relocate?: () => Promise<Endpoint | undefined>;
  /** Called once for each outage, when a stream was cut and the server is not back at once. */
  onOutage?: () => void;
}

type AnyInput = { params?: Record<string, string | number>; query?: object; body?: unknown };

/** The typed client of the HTTP API, over any transport. */
export class TypedClient {
  readonly #transport: Transport;
  #endpoint: Endpoint;
  readonly #options: ClientOptions;

  constructor(options: ClientOptions, transport: Transport) {
    this.#transport = transport;
    this.#endpoint = { url: options.url, token: options.token };
    this.#options = options;
  }

  get endpoint(): Endpoint {
    return this.#endpoint;
  }

  async call<Name extends Exclude<RouteName, StreamRouteName>>(
    name: Name,
    input: RouteInput<Name>,
    signal?: AbortSignal,
  ): Promise<RouteOutput<Name>> {
    const response = await send(this.#transport, this.#endpoint, { ...requestFor(name, input as AnyInput), signal });
    return readJson(response, this.#endpoint.url);
  }

  /** Yields a stream to its end. When the connection is lost it reconnects, and no finished segment is missed or doubled. */
  async *stream<Name extends StreamRouteName>(
    name: Name,
    input: RouteInput<Name>,
    signal?: AbortSignal,
  ): AsyncGenerator<RouteOutput<Name>> {
    const request = { ...requestFor(name, input as AnyInput), signal };
    let lastId = "0";
    let hasConnected = false;
    let failures = 0;
    while (!signal?.aborted) {
      try {
        const response = await send(this.#transport, this.#endpoint, {
          ...request,
          headers: { "last-event-id": lastId },
        });
        hasConnected = true;
        for await (const { id, event, data } of eventsIn(response)) {
          if (event === "end") return;
          failures = 0;
          lastId = id ?? lastId;
          yield JSON.parse(data) as RouteOutput<Name>;
        }
      } catch (error) {
        const isRefusal = error instanceof StintError && error.kind !== "unavailable";
        if (isRefusal || !hasConnected) throw error;
      }
      if (signal?.aborted) return;
      if (failures === 1) this.#options.onOutage?.();
      const delayMs = Math.min(FIRST_RECONNECT_MS * 2 ** failures++, LONGEST_RECONNECT_MS);
      await new Promise((resolve) => setTimeout(resolve, delayMs));
      this.#endpoint = (await this.#options.relocate?.()) ?? this.#endpoint;
    }
  }
}

function requestFor(name: RouteName, { params, query = {}, body }: AnyInput): HttpRequest {
  const [method = "", template = ""] = name.split(" ");
  const path = template.replace(/\{(\w+)\}/g, (_match, key: string) => encodeURIComponent(params?.[key] ?? ""));
  const given = Object.entries(query).filter(([, value]) => value !== undefined);
  const search = new URLSearchParams(given.map(([key, value]): [string, string] => [key, String(value)]));
  return { method, path: `${path}?${search.toString()}`, body };
}

async function* eventsIn(response: HttpResponse): AsyncGenerator<EventSourceMessage> {
  const { createParser } = await import("eventsource-parser");
  const parsed: EventSourceMessage[] = [];
  const parser = createParser({ onEvent: (event) => parsed.push(event) });
  for await (const text of response.text) {
    parser.feed(text);
    yield* parsed.splice(0);
  }
}
