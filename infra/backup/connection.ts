import type { NatsConnection } from "@nats-io/transport-node";
import type { Home } from "../home.ts";
import { openLocalServers } from "../local/servers.ts";
import { silentLog } from "../log.ts";
import { connectNats } from "../nats/connect.ts";

/** Reaches the NATS that a server with this home and environment would use, and starts no service. */
export async function withNats<Result>(
  home: Home,
  env: NodeJS.ProcessEnv,
  use: (connection: NatsConnection) => Promise<Result>,
): Promise<Result> {
  const url = env.STINT_NATS_URL || undefined;
  const local = await openLocalServers({ home, needs: { nats: !url, postgres: false }, log: silentLog });
  try {
    const connection = await connectNats(url ?? local.natsUrl ?? "", silentLog, url ? env : {});
    return await use(connection).finally(() => connection.close());
  } finally {
    await local.close();
  }
}
