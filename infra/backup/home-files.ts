import { constants } from "node:fs";
import { chmod, type FileHandle, lstat, mkdir, open, readdir, readlink, symlink } from "node:fs/promises";
import { dirname } from "node:path";
import { type Bytes, toText } from "../files/byte-string.ts";
import { onDisk } from "../worktrees/paths.ts";
import type { Entry, ReadEntry } from "./archive.ts";

/** The folders of a home that hold the runs' files. The journal names them by absolute paths. */
export const WORK_FOLDERS = ["spaces", "private", "scratch"];

const PERMISSIONS = 0o777;
/** A copy that is half made or half deleted, and the lock of a git command, which would block git for good. */
const TRANSIENT = /^spaces\/[^/]+\.partial$|^spaces\/[^/]+\/(stores|work(\/.*)?\/\.git)\/.*\.lock$/s;

/** Yields what is at a path while agents go on changing it. What has gone meanwhile is passed over. */
export async function* entriesAt(root: string, path: Bytes, unreadable: string[]): AsyncGenerator<Entry> {
  if (TRANSIENT.test(path)) return;
  const place = onDisk(root, path);
  try {
    // A work folder may be a link to shared storage.
    const stats = await lstat(WORK_FOLDERS.includes(path) ? onDisk(root, `${path}/`) : place);
    const mode = stats.mode & PERMISSIONS;
    if (stats.isSymbolicLink()) yield { record: "link", path, target: await readlink(place, "latin1") };
    else if (stats.isDirectory()) {
      yield { record: "folder", path, mode };
      for (const name of inCopyOrder(await readdir(place, "latin1")))
        yield* entriesAt(root, `${path}/${name}`, unreadable);
    } else if (stats.isFile()) {
      const file = await open(place, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
      try {
        yield { record: "file", path, mode, modifiedMs: stats.mtimeMs };
        // A log that keeps growing would otherwise never end.
        const chunks = stats.size > 0 ? file.createReadStream({ end: stats.size - 1, autoClose: false }) : [];
        for await (const body of chunks as AsyncIterable<Buffer>) yield { record: "bytes", body };
      } finally {
        await file.close();
      }
    }
  } catch (error) {
    const { code = "" } = error as NodeJS.ErrnoException;
    if (code === "EACCES") unreadable.push(toText(path));
    else if (!["ENOENT", "ENOTDIR", "ELOOP"].includes(code)) throw error;
  }
}

/** Git writes objects before whatever names them, so they are read after it. */
function inCopyOrder(names: Bytes[]): Bytes[] {
  return names.sort().sort((a, b) => Number(a === "objects") - Number(b === "objects"));
}

/** Writes an archive's files into a home. */
export class FileWriter {
  readonly #root: string;
  readonly #modes = new Map<Bytes, number>();
  #current: { file: FileHandle; modifiedMs: number } | undefined;

  constructor(root: string) {
    this.#root = root;
  }

  async write(entry: Extract<ReadEntry, { record: "folder" | "link" | "file" | "bytes" }>): Promise<void> {
    if (entry.record === "bytes") return this.#current?.file.appendFile(entry.body);
    await this.close();
    const { path } = entry;
    // Nothing is written through a link, or beside what a backup holds.
    const isExpected = this.#modes.has(dirname(path)) || [...WORK_FOLDERS, "secret.key"].includes(path);
    if (!isExpected) throw new Error(`${toText(path)} is in no folder of the backup`);
    const place = onDisk(this.#root, path);
    if (entry.record === "link") await symlink(Buffer.from(entry.target, "latin1"), place);
    else if (entry.record === "file") this.#current = { ...entry, file: await open(place, "wx", entry.mode) };
    else {
      // A work folder may be there already, as a mount point.
      await mkdir(place, { mode: 0o700, recursive: WORK_FOLDERS.includes(path) });
      this.#modes.set(path, entry.mode);
    }
  }

  async close(): Promise<void> {
    const current = this.#current;
    this.#current = undefined;
    await current?.file.utimes(new Date(), current.modifiedMs / 1000);
    await current?.file.close();
  }

  /** Folders get their modes last, since some may not be written to. */
  async finish(): Promise<void> {
    await this.close();
    for (const [path, mode] of [...this.#modes].reverse()) await chmod(onDisk(this.#root, path), mode);
  }
}
