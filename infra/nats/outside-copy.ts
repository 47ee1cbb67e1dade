import { jetstreamManager, type StreamAPI } from "@nats-io/jetstream";
import { StintError } from "../../schemas/errors.ts";
import { becomesTrueWithin } from "../async/pause.ts";
import type { Home } from "../home.ts";
import { readNatsAccess } from "../local/nats-access.ts";
import { COPY, natsUrl } from "../local/nats-server.ts";
import type { Log } from "../log.ts";
import { connectNats } from "./connect.ts";
import { deleteMessages } from "./delete.ts";
import type { Store } from "./store.ts";

const MIRROR_MS = 30_000;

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

/** A mirror keeps its original's sequences, but not its deletions. */
export async function deleteFromOutsideCopy(
  { home, store, log }: { home: Home; store: Pick<Store, "connection" | "outages">; log: Log },
  seqs: number[],
): Promise<void> {
  const access = readNatsAccess(home.servers);
  const { connection } = store;
  if (!access || connection.getServer() !== `127.0.0.1:${access.port}` || seqs.length === 0) return;
  const copier = await connectNats(natsUrl(access, "copier"), log);
  try {
    const manager = await jetstreamManager(copier, { checkAPI: false });
    if (!(await manager.streams.names().next()).includes(COPY.stream)) return;
    const hasAll = async (): Promise<boolean> =>
      (await manager.streams.info(COPY.stream)).state.last_seq >= (seqs.at(-1) ?? 0);
    if (!(await becomesTrueWithin(MIRROR_MS, hasAll))) throw new Error("The outside copy of the events is behind.");
    await deleteMessages({ manager, outages: store.outages }, COPY.stream, seqs);
  } finally {
    await copier.close();
  }
}

async function withStreams<T>(url: string, log: Log, work: (streams: StreamAPI) => Promise<T>): Promise<T> {
  const connection = await connectNats(url, log);
  try {
    return await work((await jetstreamManager(connection, { checkAPI: false })).streams);
  } finally {
    await connection.close();
  }
}
