import { jetstreamManager, type StreamAPI } from "@nats-io/jetstream";
import { StintError } from "../../schemas/errors.ts";
import type { Home } from "../home.ts";
import { readNatsAccess } from "../local/nats-access.ts";
import { COPY, natsUrl } from "../local/nats-server.ts";
import type { Log } from "../log.ts";
import { connectNats } from "./connect.ts";

export type OutsideAccess = { url: string; user: string; password: string };

/**
 * Makes sure that the home's running NATS server mirrors the public events into the account for outside consumers,
 * and says how they reach it. The original stream must exist. From the first call on, every event is stored twice.
 */
export async function ensureOutsideCopy(home: Home, log: Log): Promise<OutsideAccess> {
  const access = readNatsAccess(home.servers);
  if (!access) {
    const message = `Stint runs no NATS server of its own in ${home.root}. Give outside consumers an account on yours.`;
    throw new StintError("conflict", "nats_not_local", message);
  }

  const { config } = await withStreams(natsUrl(access, "stint"), log, (streams) => streams.info(COPY.stream));
  await withStreams(natsUrl(access, "copier"), log, async (streams) => {
    const limits = { max_age: config.max_age, max_bytes: config.max_bytes, max_msgs: config.max_msgs };
    if ((await streams.names().next()).includes(COPY.stream)) return streams.update(COPY.stream, limits);
    const mirror = { name: COPY.stream, external: { api: COPY.api, deliver: COPY.deliver } };
    return streams.add({ name: COPY.stream, mirror, ...limits });
  });
  return { url: `nats://127.0.0.1:${access.port}`, user: "outside", password: access.passwords.outside };
}

async function withStreams<T>(url: string, log: Log, work: (streams: StreamAPI) => Promise<T>): Promise<T> {
  const connection = await connectNats(url, log);
  try {
    return await work((await jetstreamManager(connection, { checkAPI: false })).streams);
  } finally {
    await connection.close();
  }
}
