import { mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";

/** A socket's whole path may have 103 bytes on macOS, and its name takes up to 14 of them. */
const MAX_FOLDER_BYTES = 89;

export type SocketFolder = { path: string; remove(): void };

/** A path to `folder` that is short enough to reach the sockets in it: if need be, a private link. */
export function socketFolder(folder: string): SocketFolder {
  if (Buffer.byteLength(folder) <= MAX_FOLDER_BYTES) return { path: folder, remove: () => {} };
  // Not TMPDIR, which can be just as long.
  const parent = mkdtempSync("/tmp/stint-sockets-");
  const path = join(parent, "servers");
  symlinkSync(folder, path);
  return { path, remove: () => rmSync(parent, { recursive: true, force: true }) };
}
