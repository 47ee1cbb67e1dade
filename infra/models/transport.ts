import { describeNetworkError, type HttpResponse, readText, send } from "../http/client.ts";

/** No response came. It has no `cause`, since the provider clients would replace it with an error of their own. */
export class NoResponse extends Error {}

export class CutStream extends Error {}

/** A response that is not an event stream: an error, a redirect, or some other server's page. */
export class UnexpectedResponse extends Error {
  readonly status: number;
  readonly headers: HttpResponse["headers"];
  readonly body: string;

  constructor({ statusCode, headers }: HttpResponse, body: string) {
    super(`HTTP ${statusCode}`);
    this.status = statusCode;
    this.headers = headers;
    this.body = body;
  }
}

const MAX_DOCUMENT_BYTES = 16 * 1024 * 1024;

/** Servers label streams carelessly, so the first byte decides. No event starts like JSON or HTML. */
const DOCUMENT_STARTS = Buffer.from("{[<");

async function openStream(response: HttpResponse): Promise<ReadableStream<Uint8Array>> {
  const chunks: AsyncIterableIterator<Uint8Array> = response.body[Symbol.asyncIterator]();
  const first = await chunks.next().catch((error: unknown) => {
    throw new CutStream(describeNetworkError(error));
  });
  if (first.done) throw new CutStream();
  if (DOCUMENT_STARTS.includes(first.value[0] ?? 0)) {
    throw new UnexpectedResponse(response, Buffer.from(first.value).toString() + (await readText(chunks)));
  }
  return new ReadableStream({
    start: (controller) => controller.enqueue(first.value),
    async pull(controller) {
      const next = await chunks.next();
      if (next.done) controller.close();
      else controller.enqueue(next.value);
    },
  });
}

/** The provider clients always post a string to a URL with plain headers. */
async function post(...[url, init]: Parameters<typeof fetch>): Promise<HttpResponse> {
  const response = await send(url as string, {
    headers: init?.headers as Record<string, string>,
    body: init?.body as string,
    signal: init?.signal ?? undefined,
  }).catch((error: unknown) => {
    throw new NoResponse(describeNetworkError(error));
  });
  if (response.statusCode >= 300) throw new UnexpectedResponse(response, await readText(response.body).catch(() => ""));
  return response;
}

/** The `fetch` that the provider clients use. */
export const fetchStream: typeof fetch = async (url, init) => new Response(await openStream(await post(url, init)));

/** For a reply that was asked for in one piece. */
export const fetchDocument: typeof fetch = async (url, init) =>
  new Response(await readText((await post(url, init)).body, MAX_DOCUMENT_BYTES));
