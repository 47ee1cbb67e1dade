import { randomBytes } from "node:crypto";
import { type Stats, constants } from "node:fs";
import { access, chmod, chown, copyFile, link, lstat, mkdir, rename, rm, rmdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { isWithin, orMissing } from "../../../../infra/files/paths.ts";
import { refuseUnlessRegular } from "./regular-file.ts";

export interface FileChange {
  realPath: string;
  /** What messages call the file. */
  name: string;
  /** Undefined deletes the file. */
  content: Buffer | undefined;
  /** By default the file keeps its mode. */
  mode?: number | undefined;
}

type Undo = () => Promise<unknown>;

const besides = (path: string): string => join(dirname(path), `.stint-${randomBytes(6).toString("hex")}`);

/**
 * Makes all of the changes, or throws and makes none. New contents are written beside their files and then renamed,
 * so neither a full disk nor a crash leaves half a file, and nothing is written through a hard link.
 */
export async function changeFiles(changes: readonly FileChange[]): Promise<void> {
  const undos: Undo[] = [];
  const oldCopies: string[] = [];
  const move = async (from: string, to: string): Promise<void> => {
    await rename(from, to);
    undos.push(() => rename(to, from));
  };
  try {
    const staged = [];
    for (const change of changes) staged.push({ realPath: change.realPath, ...(await stage(change, undos)) });
    for (const [index, { realPath, exists, draft }] of staged.entries()) {
      // Nothing can fail after the last rename, so that one needs no way back.
      if (exists && (draft === undefined || index < staged.length - 1)) {
        const oldCopy = besides(realPath);
        if (draft === undefined) await move(realPath, oldCopy);
        else {
          await keepCopy(realPath, oldCopy);
          undos.push(() => rename(oldCopy, realPath).then(() => rm(oldCopy, { force: true })));
        }
        oldCopies.push(oldCopy);
      }
      if (draft !== undefined) await move(draft, realPath);
    }
  } catch (error) {
    for (const undo of undos.reverse()) await undo().catch(() => {});
    throw error;
  }
  await Promise.all(oldCopies.map((path) => rm(path, { force: true })));
}

/** A hard link where the file system has them. The file stays in its place either way. */
function keepCopy(path: string, copy: string): Promise<void> {
  return link(path, copy).catch(() => copyFile(path, copy));
}

async function stage(
  { realPath, name, content, mode }: FileChange,
  undos: Undo[],
): Promise<{ exists: boolean; draft?: string }> {
  const old = await orMissing(lstat(realPath));
  if (old) {
    refuseUnlessRegular(old, name);
    await access(realPath, constants.W_OK);
  }
  if (content === undefined) return { exists: old !== undefined };

  await createFolder(dirname(realPath), undos);
  const draft = besides(realPath);
  undos.push(() => rm(draft, { force: true }));
  await writeFile(draft, content, { flag: "wx", mode: mode ?? old?.mode });
  if (old) await keepOwner(draft, old);
  const exactMode = mode ?? old?.mode;
  if (exactMode !== undefined) await chmod(draft, exactMode);
  return { exists: old !== undefined, draft };
}

/** Only root may give a file away. For anyone else the new file is theirs, as after any editor that saves this way. */
function keepOwner(draft: string, { uid, gid }: Stats): Promise<void> {
  return chown(draft, uid, gid).catch(() => {});
}

async function createFolder(folder: string, undos: Undo[]): Promise<void> {
  const topmost = await mkdir(folder, { recursive: true });
  if (topmost === undefined) return;
  undos.push(async () => {
    for (let created = folder; isWithin(created, topmost); created = dirname(created)) await rmdir(created);
  });
}
