import { once } from "node:events";
import type { AddressInfo, Server, Socket } from "node:net";
import { onTestFinished } from "vitest";

/** Listens on loopback for as long as the current test lasts. */
export async function onLoopback(server: Server, wantedPort = 0) {
  const sockets = new Set<Socket>();
  server.on("connection", (socket) => sockets.add(socket.on("error", () => {})));
  await once(server.listen(wantedPort, "127.0.0.1"), "listening");
  const cutConnections = () => sockets.forEach((socket) => socket.destroy());
  onTestFinished(() => {
    server.close();
    cutConnections();
  });
  const { port } = server.address() as AddressInfo;
  return { port, url: `http://127.0.0.1:${port}`, cutConnections };
}
