import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { jetstreamManager } from "@nats-io/jetstream";
import { Kvm } from "@nats-io/kv";
import type { NatsConnection } from "@nats-io/transport-node";
import type { Home } from "../home.ts";
import { stopLocalServers } from "../local/servers.ts";
import { RESTORING_KEY, streamsOfStint } from "../nats/store.ts";
import { removeTree } from "../worktrees/delete.ts";
import { withNats } from "./connection.ts";
import { WORK_FOLDERS } from "./home-files.ts";

export const META_STREAM = "KV_STINT_META";

/** The id of the attempt that is filling this NATS, or was until it was killed. */
export async function attemptIn(connection: NatsConnection): Promise<string | undefined> {
  if (!(await streamsOfStint(connection)).includes(META_STREAM)) return undefined;
  const entry = await (await new Kvm(connection).open("STINT_META", { allow_direct: false })).get(RESTORING_KEY);
  return entry?.operation === "PUT" ? entry.string() : undefined;
}

/** Deletes the streams in STINT_NATS_URL, if that attempt made them. The embedded NATS goes with the home's files. */
export async function takeBackStreams(home: Home, env: NodeJS.ProcessEnv, attempt: string): Promise<void> {
  if (!env.STINT_NATS_URL) return;
  await withNats(home, env, async (connection) => {
    if ((await attemptIn(connection)) !== attempt) return;
    const { streams } = await jetstreamManager(connection);
    // What says that the store is not whole goes last.
    for (const name of await streamsOfStint(connection)) if (name !== META_STREAM) await streams.delete(name);
    await streams.delete(META_STREAM);
  });
}

/** The folders themselves stay, since they may be mount points. */
export async function takeBackFiles(home: Home): Promise<void> {
  await stopLocalServers(home);
  await removeTree(join(home.root, "secret.key"));
  for (const folder of [...WORK_FOLDERS, "servers"])
    for (const { name, path } of namesIn(join(home.root, folder))) if (name !== "lost+found") await removeTree(path);
}

export function namesIn(folder: string): { name: string; path: string; isFolder: boolean }[] {
  const entries = existsSync(folder) ? readdirSync(folder, { withFileTypes: true }) : [];
  return entries.map((each) => ({ name: each.name, path: join(folder, each.name), isFolder: each.isDirectory() }));
}
