import { createServer, type ServerResponse } from "node:http";
import { text } from "node:stream/consumers";
import { onLoopback } from "./loopback.ts";

export interface Received {
  path: string;
  headers: Record<string, string>;
  body: string;
  json: any;
}

/** A receiver of notices on loopback, for as long as the current test lasts. By default it takes every one. */
export async function startSink(
  answer: (response: ServerResponse, index: number) => unknown = (response) => response.end(),
) {
  const received: Received[] = [];
  const server = createServer((request, response) => {
    void text(request).then((body) => {
      const headers = request.headers as Received["headers"];
      answer(response, received.push({ path: request.url!, headers, body, json: JSON.parse(body) }) - 1);
    });
  });
  return { ...(await onLoopback(server)), received };
}
