import { existsSync } from "node:fs";
import { join } from "node:path";
import type { NatsConnection } from "@nats-io/transport-node";
import { messageOf, StintError } from "../../schemas/errors.ts";
import { toBytes } from "../files/byte-string.ts";
import { type Home, homeFolder, openHome } from "../home.ts";
import { silentLog } from "../log.ts";
import { openStore, RESTORING_KEY, streamsOfStint, unfinishedRestore } from "../nats/store.ts";
import { removeTree } from "../worktrees/delete.ts";
import { checkArchive, readArchive, type Start } from "./archive.ts";
import { withNats } from "./connection.ts";
import { FileWriter } from "./home-files.ts";
import { relocation } from "./relocate.ts";
import { StoreWriter } from "./store-writer.ts";
import { attemptIn, META_STREAM, namesIn, takeBackFiles, takeBackStreams } from "./take-back.ts";
import { isBeingRestored, markHome, unmarkHome } from "./unfinished.ts";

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

/** Fills an empty home and an empty NATS from a backup. When that fails, both are left empty. After a kill it starts over. */
export async function restoreBackup(request: RestoreRequest): Promise<RestoreReport> {
  const { env } = request;
  const folder = homeFolder(env.STINT_HOME);
  const start = await checkArchive(request.path);
  request.signal?.throwIfAborted();
  const found = namesIn(folder);
  if (!isBeingRestored(folder) && holdsFiles(folder)) {
    const message = `${folder} is not empty. Set STINT_HOME to a new or empty folder.`;
    throw new StintError("conflict", "home_not_empty", message);
  }

  const wasThere = existsSync(folder);
  const home = openHome(folder);
  const attempt = await markHome(home.root, async (killed) => {
    await takeBackStreams(home, env, killed);
    await takeBackFiles(home);
  });
  let hasBegun = false;
  try {
    await withNats(home, env, async (connection) => {
      await checkNoStore(connection);
      hasBegun = true;
      await fill(connection, home, start, { ...request, attempt });
    });
    unmarkHome(home.root);
    return { takenAt: start.takenAt, home: home.root, hasKey: existsSync(join(home.root, "secret.key")) };
  } catch (cause) {
    const failed = (outcome: string): StintError => {
      const message = `The restore did not finish (${messageOf(cause)}), and ${outcome}. Mend that, and run it again.`;
      return new StintError("unavailable", "restore_failed", message, { cause });
    };
    try {
      if (hasBegun) await takeBackStreams(home, env, attempt);
      await takeBackFiles(home);
    } catch {
      throw failed("what it wrote is left until the next one into this home");
    }
    unmarkHome(home.root);
    for (const { name, path } of namesIn(folder))
      if (!found.some((entry) => entry.name === name)) await removeTree(path);
    if (!wasThere) await removeTree(folder);
    throw cause instanceof StintError ? cause : failed("was taken back");
  }
}

/** Empty folders do not count, since they may be mount points. */
function holdsFiles(folder: string): boolean {
  return namesIn(folder).some(({ name, path, isFolder }) => !isFolder || (name !== "lost+found" && holdsFiles(path)));
}

/** The first bucket holds no data, and a restore may be killed between making and marking it. */
async function checkNoStore(connection: NatsConnection): Promise<void> {
  if (await attemptIn(connection)) throw unfinishedRestore();
  if ((await streamsOfStint(connection)).every((name) => name === META_STREAM)) return;
  const message = "The NATS in STINT_NATS_URL holds Stint's streams already. Name an account that has none.";
  throw new StintError("conflict", "store_not_empty", message);
}

async function fill(
  connection: NatsConnection,
  home: Home,
  start: Start,
  { path, replicas, signal, attempt }: RestoreRequest & { attempt: string },
): Promise<void> {
  const store = await openStore(connection, silentLog, { partitions: start.partitions, replicas, restoring: attempt });
  if (store.partitions !== start.partitions) throw new Error("this NATS was set up for another number of partitions");
  const files = new FileWriter(home.root);
  try {
    const messages = await StoreWriter.open(store, relocation(start.home, home.root));
    const relocateLink = relocation(toBytes(start.home), toBytes(home.root));
    for await (const entry of readArchive(path)) {
      signal?.throwIfAborted();
      if (entry.record === "start" || entry.record === "end") continue;
      if (entry.record === "link") await files.write({ ...entry, target: relocateLink(entry.target) });
      else if (entry.record === "folder" || entry.record === "file" || entry.record === "bytes")
        await files.write(entry);
      else await messages.write(entry);
    }
    await messages.finish();
    await files.finish();
  } finally {
    await files.close();
  }
  await (await store.bucket("STINT_META")).delete(RESTORING_KEY);
}
