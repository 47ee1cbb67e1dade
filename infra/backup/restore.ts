import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { NatsConnection } from "@nats-io/transport-node";
import { messageOf, StintError } from "../../schemas/errors.ts";
import { toBytes } from "../files/byte-string.ts";
import { type Home, homeFolder, openHome } from "../home.ts";
import { silentLog } from "../log.ts";
import { openStore, RESTORING_KEY, streamsOfStint } from "../nats/store.ts";
import { removeTree } from "../worktrees/delete.ts";
import { checkArchive, readArchive, type Start } from "./archive.ts";
import { withNats } from "./connection.ts";
import { FileWriter, WORK_FOLDERS } from "./home-files.ts";
import { relocation } from "./relocate.ts";
import { StoreWriter } from "./store-writer.ts";

export interface RestoreRequest {
  path: string;
  env: NodeJS.ProcessEnv;
  replicas?: number;
  signal?: AbortSignal;
}

export interface RestoreReport {
  takenAt: string;
  home: string;
  hasKey: boolean;
}

/** Fills an empty home and an empty NATS from a backup. When that fails, both are left empty. */
export async function restoreBackup(request: RestoreRequest): Promise<RestoreReport> {
  const folder = homeFolder(request.env.STINT_HOME);
  const start = await checkArchive(request.path);
  request.signal?.throwIfAborted();
  const found = namesIn(folder);
  if (holdsFiles(folder)) {
    const message = `${folder} is not empty. Set STINT_HOME to a new or empty folder.`;
    throw new StintError("conflict", "home_not_empty", message);
  }

  const wasThere = existsSync(folder);
  const home = openHome(folder);
  try {
    await withNats(home, request.env, (connection) => fill(connection, home, start, request));
    return { takenAt: start.takenAt, home: home.root, hasKey: existsSync(join(home.root, "secret.key")) };
  } catch (cause) {
    for (const { name, path } of namesIn(folder)) {
      if (!found.some((entry) => entry.name === name)) await removeTree(path);
      else if ([...WORK_FOLDERS, "servers"].includes(name))
        for (const made of namesIn(path)) if (made.name !== "lost+found") await removeTree(made.path);
    }
    if (!wasThere) await removeTree(folder);
    if (cause instanceof StintError) throw cause;
    const message = `The restore did not finish (${messageOf(cause)}), and was taken back. Mend that, and run it again.`;
    throw new StintError("unavailable", "restore_failed", message, { cause });
  }
}

/** Empty folders do not count, since they may be mount points. */
function holdsFiles(folder: string): boolean {
  return namesIn(folder).some(({ name, path, isFolder }) => !isFolder || (name !== "lost+found" && holdsFiles(path)));
}

function namesIn(folder: string): { name: string; path: string; isFolder: boolean }[] {
  const entries = existsSync(folder) ? readdirSync(folder, { withFileTypes: true }) : [];
  return entries.map((each) => ({ name: each.name, path: join(folder, each.name), isFolder: each.isDirectory() }));
}

async function fill(connection: NatsConnection, home: Home, start: Start, request: RestoreRequest): Promise<void> {
  if ((await streamsOfStint(connection)).length > 0) {
    const message = "The NATS in STINT_NATS_URL holds Stint's streams already. Name an account that has none.";
    throw new StintError("conflict", "store_not_empty", message);
  }
  const store = await openStore(connection, silentLog, { partitions: start.partitions, replicas: request.replicas });
  const files = new FileWriter(home.root);
  try {
    const meta = await store.bucket("STINT_META");
    await meta.put(RESTORING_KEY, start.takenAt);
    const messages = await StoreWriter.open(store, relocation(start.home, home.root));
    const relocateLink = relocation(toBytes(start.home), toBytes(home.root));
    for await (const entry of readArchive(request.path)) {
      request.signal?.throwIfAborted();
      if (entry.record === "start" || entry.record === "end") continue;
      if (entry.record === "link") await files.write({ ...entry, target: relocateLink(entry.target) });
      else if (entry.record === "folder" || entry.record === "file" || entry.record === "bytes")
        await files.write(entry);
      else await messages.write(entry);
    }
    await messages.finish();
    await files.finish();
    await meta.delete(RESTORING_KEY);
  } catch (error) {
    await files.close();
    for (const stream of await streamsOfStint(connection)) await store.manager.streams.delete(stream);
    throw error;
  }
}
