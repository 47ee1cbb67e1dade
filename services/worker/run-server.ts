import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { mkdtemp } from "node:fs/promises";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { type AddressInfo, createServer as createSocketServer, type Server } from "node:net";
import { join } from "node:path";
import { digestOf, matches } from "../../infra/credentials/tokens.ts";

export interface RunServer {
  url: string;
  token: string;
  /** Also serves on a unix socket, which a sandbox with no network can be shown. Resolves with its path. */
  openSocket(): Promise<string>;
  close(): void;
}

interface Handlers {
  serve(request: IncomingMessage, response: ServerResponse): Promise<void>;
  /** For a request without the token. */
  turnAway(response: ServerResponse, message: string): void;
}

/** A server on loopback for the processes of one run. Its token ends with it. */
export async function openRunServer(handlers: Handlers): Promise<RunServer> {
  const token = `stint-run-${randomBytes(24).toString("hex")}`;
  // A request lasts no longer than its process, and a large push takes its time.
  const server = createServer({ keepAliveTimeout: 0, requestTimeout: 0 }, (request, response) => {
    if (carries(request, token)) handlers.serve(request, response).catch(() => response.destroy());
    else handlers.turnAway(response, "This is not the run's token.");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  let sockets: { folder: string; server: Server } | undefined;
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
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
  const offered = [headers["x-api-key"], headers.authorization?.replace(/^Bearer /i, "")];
  return offered.some((each) => matches(String(each), digestOf(token)));
}
