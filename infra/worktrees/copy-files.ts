import {
  constants,
  copyFileSync,
  lutimesSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  type Stats,
  symlinkSync,
} from "node:fs";
import { copyFile } from "node:fs/promises";
import type { WorktreeBackend } from "../../schemas/worktree.ts";
import type { Bytes } from "../files/byte-string.ts";
import { eachInTurn, isFileOrLink, lookupIn, onDisk, parentsOf } from "./paths.ts";

/** Copying a larger file would hold up the event loop. */
const SMALL_FILE_BYTES = 2 ** 20;

/** Both give the files and symlinks that they have copied. */
type Copier = {
  /** Passes over whatever else is at these paths. */
  files(paths: readonly Bytes[]): Promise<Bytes[]>;
  /** Copies folders too, with all that is in them but git's own data. */
  trees(paths: readonly Bytes[]): Promise<Bytes[]>;
};

/** Never follows a symlink, on either side, and never replaces what is there. */
export function copier(from: string, to: string, backend: WorktreeBackend, skip?: (path: Bytes) => boolean): Copier {
  const flags = constants.COPYFILE_EXCL | (backend === "reflink" ? constants.COPYFILE_FICLONE_FORCE : 0);
  const [source, target] = [lookupIn(from), lookupIn(to)];
  const usable = new Map<Bytes, boolean>();

  function makeFolder(path: Bytes): boolean {
    if (!usable.has(path)) {
      const existing = target(path);
      if (!existing) mkdirSync(onDisk(to, path));
      usable.set(path, existing?.isDirectory() ?? true);
    }
    return usable.get(path) === true;
  }

  async function copyOne(path: Bytes, stats: Stats): Promise<boolean> {
    const [original, duplicate] = [onDisk(from, path), onDisk(to, path)];
    try {
      if (stats.isSymbolicLink()) symlinkSync(readlinkSync(original, "buffer"), duplicate);
      else if (stats.size <= SMALL_FILE_BYTES) copyFileSync(original, duplicate, flags);
      else await copyFile(original, duplicate, flags);
    } catch (error) {
      // The user may be at work in the source, and a pinned commit may track what the checkout ignores.
      if (!source(path) || (error as NodeJS.ErrnoException).code === "EEXIST") return false;
      throw error;
    }
    // Build tools compare times to see what is out of date.
    lutimesSync(duplicate, stats.atime, stats.mtime);
    return true;
  }

  async function copyAll(paths: readonly Bytes[], deep: boolean): Promise<Bytes[]> {
    const [queue, copied] = [[...paths], new Array<Bytes>()];
    await eachInTurn(queue, async (path) => {
      const stats = skip?.(path) ? undefined : source(path);
      if (!stats || !parentsOf(path).every(makeFolder)) return;
      if (deep && stats.isDirectory() && makeFolder(path)) {
        for (const name of readdirSync(onDisk(from, path), "latin1"))
          if (name !== ".git") queue.push(`${path}/${name}`);
      } else if (isFileOrLink(stats) && (await copyOne(path, stats))) copied.push(path);
    });
    return copied;
  }

  return { files: (paths) => copyAll(paths, false), trees: (paths) => copyAll(paths, true) };
}
