import { chmodSync, mkdirSync, realpathSync } from "node:fs";
import { join } from "node:path";
import envPaths from "env-paths";
import { messageOf, StintError } from "../schemas/errors.ts";

/** The folder that holds everything Stint keeps on this host. All paths are absolute and free of symlinks. */
export type Home = {
  root: string;
  /** The local servers' stores, credentials, sockets and log. */
  servers: string;
};

const userFolders = envPaths("stint", { suffix: "" });

/** Downloads that every home of this user shares, and that can be fetched again. */
export const cacheFolder: string = userFolders.cache;

export function homeFolder(given: string | undefined): string {
  return given || userFolders.data;
}

/** Creates the home if need be, for its owner's eyes only. */
export function openHome(folder: string | undefined = process.env.STINT_HOME): Home {
  const wanted = homeFolder(folder);
  try {
    mkdirSync(wanted, { recursive: true, mode: 0o700 });
    const root = realpathSync(wanted);
    const servers = join(root, "servers");
    // A home that the user made keeps its mode, so the folder with the secrets guards itself.
    mkdirSync(servers, { recursive: true });
    chmodSync(servers, 0o700);
    return { root, servers };
  } catch (cause) {
    const message = `Cannot keep Stint's data in ${wanted} (${messageOf(cause)}). Set STINT_HOME to a folder that you can write to.`;
    throw new StintError("invalid", "home_unusable", message, { cause });
  }
}
