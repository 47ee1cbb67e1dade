import { once } from "node:events";
import type { Server } from "node:http";
import { type AddressInfo, isIPv6 } from "node:net";
import { messageOf, StintError } from "../../../../schemas/errors.ts";

/** Gives the URL that reaches the server from this host. `option` is the one that chose the port. */
export async function listen(server: Server, host: string, port: number, option: string): Promise<string> {
  try {
    await once(server.listen(port, host), "listening");
  } catch (cause) {
    const message = `Cannot listen on ${host}${port ? `:${port}` : ""} (${messageOf(cause)}). Choose another --host or ${option}.`;
    throw new StintError("invalid", "cannot_listen", message, { cause });
  }
  return urlOf(server.address() as AddressInfo);
}

function urlOf({ address, port }: AddressInfo): string {
  const reachable = address === "0.0.0.0" || address === "::" ? "127.0.0.1" : address;
  return `http://${isIPv6(reachable) ? `[${reachable}]` : reachable}:${port}`;
}
