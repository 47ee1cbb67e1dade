import { StintError } from "../../../schemas/errors.ts";
import type { Transport } from "./http.ts";
import { type ClientOptions, TypedClient } from "./typed-client.ts";

/** The server answers within 30 s and keeps its streams alive, so a connection that is silent for longer is dead. */
const SILENCE_MS = 45_000;

/** It does without `fetch`, whose loading would double the time of most commands. Importing `node:http` loads it too. */
const overNodeHttp: Transport = (url, { method, headers, body, signal }) => {
  const http = url.startsWith("https:")
    ? process.getBuiltinModule("node:https")
    : process.getBuiltinModule("node:http");
  return new Promise((resolve, reject) => {
    const outgoing = http.request(url, { method, headers, signal, timeout: SILENCE_MS });
    outgoing.on("timeout", () => outgoing.destroy(new Error("no answer")));
    outgoing.on("error", reject).on("response", (answer) => {
      // A request that is too large is refused while it is still being written, and the rest has no reader.
      if (answer.statusCode === 413) answer.on("end", () => outgoing.destroy());
      resolve({ status: answer.statusCode ?? 0, text: answer.setEncoding("utf8") });
    });
    outgoing.end(body);
  });
};

/** The typed client of the HTTP API, for Node.js. Failures are `StintError`s. */
export class StintClient extends TypedClient {
  constructor(options: ClientOptions) {
    if (!/^https?:\/\//.test(options.url) || !URL.canParse(options.url)) {
      const message = `"${options.url}" is not the address of a server. Write STINT_URL as http://host:port.`;
      throw new StintError("invalid", "url_invalid", message);
    }
    super(options, overNodeHttp);
  }
}
