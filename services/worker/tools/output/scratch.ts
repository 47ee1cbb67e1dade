import { randomBytes } from "node:crypto";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";

/** Creates the scratch folder, or a folder in it, for this user alone. */
export async function createScratchDir(path: string): Promise<void> {
  await mkdir(path, { recursive: true, mode: 0o700 });
}

/** A fresh name straight in the scratch folder, since an agent could replace a subfolder with a symlink. */
export function newScratchPath(scratchDir: string, kind: string, extension: string): string {
  return join(scratchDir, `${kind}-${randomBytes(5).toString("hex")}${extension}`);
}
