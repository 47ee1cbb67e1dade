import { EventSourceParserStream } from "eventsource-parser/stream";
import { pause } from "../../../infra/async/pause.ts";
import type { RouteInput, RouteName, RouteOutput, StreamRouteName } from "../../../schemas/api/routes.ts";
import { type ErrorKind, messageOf, StintError } from "../../../schemas/errors.ts";

const RECONNECT_DELAY_MS = 250;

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

export interface ClientOptions extends Endpoint {
  /** Asked after a stream was cut, in case the server has moved. */
  relocate?: () => Promise<Endpoint | undefined>;
}

type AnyInput = { params?: Record<string, string>; query?: object; body?: unknown };

/** The typed client of the HTTP API. Failures are `StintError`s. */
export class StintClient {
  #endpoint: Endpoint;
  readonly #relocate: ClientOptions["relocate"];

  constructor({ relocate, ...endpoint }: ClientOptions) {
    this.#endpoint = endpoint;
    this.#relocate = relocate;
  }

  get endpoint(): Endpoint {
    return this.#endpoint;
  }

  async call<Name extends Exclude<RouteName, StreamRouteName>>(
    name: Name,
    input: RouteInput<Name>,
    signal?: AbortSignal,
  ): Promise<RouteOutput<Name>> {
    return (await (await this.#send(name, input as AnyInput, {}, signal)).json()) as RouteOutput<Name>;
  }

  /** Yields a stream to its end. When the connection is lost it reconnects, and no finished segment is missed or doubled. */
  async *stream<Name extends StreamRouteName>(
    name: Name,
    input: RouteInput<Name>,
    signal?: AbortSignal,
  ): AsyncGenerator<RouteOutput<Name>> {
    let lastId = "0";
    let hasConnected = false;
    while (!signal?.aborted) {
      try {
        const { body } = await this.#send(name, input as AnyInput, { "last-event-id": lastId }, signal);
        hasConnected = true;
        const events = body?.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream());
        for await (const { id, event, data } of events ?? []) {
          if (event === "end") return;
          lastId = id ?? lastId;
          yield JSON.parse(data) as RouteOutput<Name>;
        }
      } catch (error) {
        const isRefusal = error instanceof StintError && error.kind !== "unavailable";
        if (isRefusal || !hasConnected) throw error;
      }
      await pause(RECONNECT_DELAY_MS, signal);
      this.#endpoint = (await this.#relocate?.()) ?? this.#endpoint;
    }
  }

  async #send(
    name: RouteName,
    input: AnyInput,
    headers: Record<string, string>,
    signal?: AbortSignal,
  ): Promise<Response> {
    const [method, template = ""] = name.split(" ");
    const { url, token } = this.#endpoint;
    const path = template.replace(/\{(\w+)\}/g, (_match, key: string) => encodeURIComponent(input.params?.[key] ?? ""));
    const given = Object.entries(input.query ?? {}).filter(([, value]) => value !== undefined);
    const query = new URLSearchParams(given.map(([key, value]): [string, string] => [key, String(value)]));

    const response = await fetch(`${url.replace(/\/$/, "")}${path}?${query.toString()}`, {
      method,
      headers: { ...headers, authorization: `Bearer ${token}`, "content-type": "application/json" },
      body: input.body === undefined ? undefined : JSON.stringify(input.body),
      signal,
    }).catch((error: Error) => {
      const message = `Cannot reach Stint at ${url} (${messageOf(error.cause ?? error)}). Start it, or correct STINT_URL.`;
      throw new StintError("unavailable", "server_unreachable", message, { cause: error });
    });
    if (!response.ok) throw await failureOf(response, url);
    return response;
  }
}

async function failureOf(response: Response, url: string): Promise<StintError> {
  const body = (await response.json().catch(() => undefined)) as
    | { error?: { code?: string; message?: string } }
    | undefined;
  const message =
    body?.error?.message ?? `${url} answered HTTP ${response.status}, and not as Stint does. Check STINT_URL.`;
  return new StintError(KIND_OF[response.status] ?? "unavailable", body?.error?.code ?? "unexpected_answer", message);
}
