import { existsSync } from "node:fs";
import { mkdir, mkdtemp, rename, rm } from "node:fs/promises";
import { delimiter, dirname, isAbsolute, join, resolve } from "node:path";
import { execa } from "execa";
import { messageOf, StintError } from "../../schemas/errors.ts";
import { cacheFolder } from "../home.ts";
import type { Log } from "../log.ts";
import { isSupportedNats, OLDEST_NATS } from "../nats/version.ts";
import { isDebian, unpackDebianPackage } from "./nats-from-debian.ts";
import { unpackRelease } from "./nats-from-release.ts";

/** Puts a nats-server somewhere in an empty folder, and returns its path. */
type NatsSource = (folder: string) => Promise<string>;

type Search = { env?: NodeJS.ProcessEnv; cache?: string; source?: NatsSource };

/** The path of a nats-server that is new enough: `STINT_NATS_SERVER`, then `PATH`, then the cache, then a download. */
export async function findNatsServer(log: Log, search: Search = {}): Promise<string> {
  const { env = process.env, cache = cacheFolder, source = sourceForThisHost } = search;
  if (env.STINT_NATS_SERVER) return checkChosen(resolve(env.STINT_NATS_SERVER));

  // A relative entry would run whatever the current repository holds under that name.
  const folders = (env.PATH ?? "").split(delimiter).filter((folder) => isAbsolute(folder));
  for (const path of [...folders, cache].map((folder) => join(folder, "nats-server"))) {
    if (existsSync(path) && isSupportedNats(await versionOf(path))) return path;
  }

  log.info({ cache }, "fetching nats-server, once");
  return fetchNatsServer(source, join(cache, "nats-server"));
}

/** Processes may race here: each works in a folder of its own, and only a whole, working program gets the name. */
export async function fetchNatsServer(source: NatsSource, destination: string): Promise<string> {
  let folder: string | undefined;
  try {
    await mkdir(dirname(destination), { recursive: true });
    folder = await mkdtemp(`${destination}-download-`);
    const fetched = await source(folder);
    if (!isSupportedNats(await versionOf(fetched))) throw new Error("the download is too old or does not run here");
    await rename(fetched, destination);
    return destination;
  } catch (cause) {
    throw new StintError(
      "unavailable",
      "nats_server_missing",
      `Cannot fetch nats-server (${messageOf(cause).split("\n")[0]}). Install version ${OLDEST_NATS} or later ` +
        "on PATH, or name one in STINT_NATS_SERVER.",
      { cause },
    );
  } finally {
    if (folder) await rm(folder, { recursive: true, force: true });
  }
}

function sourceForThisHost(folder: string): Promise<string> {
  return isDebian() ? unpackDebianPackage("trixie", folder) : unpackRelease(folder);
}

async function checkChosen(path: string): Promise<string> {
  const version = await versionOf(path);
  if (isSupportedNats(version)) return path;
  throw new StintError(
    "invalid",
    "nats_server_unusable",
    `STINT_NATS_SERVER names ${path}, which ${version ? `is version ${version}` : "does not run as nats-server"}. ` +
      `Point it at nats-server ${OLDEST_NATS} or later, or unset it.`,
  );
}

async function versionOf(path: string): Promise<string> {
  const { stdout } = await execa(path, ["--version"], { reject: false, stdin: "ignore", timeout: 10_000 });
  return /^nats-server: v(\S+)/.exec(stdout)?.[1] ?? "";
}
