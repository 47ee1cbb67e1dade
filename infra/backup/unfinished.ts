import { randomUUID } from "node:crypto";
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { StintError } from "../../schemas/errors.ts";
import { createOnce } from "../files/create-once.ts";
import { isAlive } from "../local/api-registry.ts";

/** The first file that a restore writes into a home, and the last that it removes. It names the process and the attempt. */
const MARK = "restoring";

export const isBeingRestored = (folder: string): boolean => existsSync(join(folder, MARK));

export function refuseUnfinishedRestore(folder: string): void {
  if (!isBeingRestored(folder)) return;
  const message = `A restore into ${folder} has not finished. Wait for it, or run stint restore again if it was killed.`;
  throw new StintError("conflict", "restore_unfinished", message);
}

/** Marks the home, and gives the new attempt's id. What a killed one has left goes first. */
export async function markHome(folder: string, takeBack: (killed: string) => Promise<void>): Promise<string> {
  const [path, own] = [join(folder, MARK), `${process.pid} ${randomUUID()}`];
  const found = createOnce(path, own);
  if (found === own) return own;
  const pid = Number.parseInt(found);
  // In a container, each attempt may have the same id.
  if (pid !== process.pid && isAlive(pid)) {
    const message = `Process ${pid} is restoring into ${folder}. Wait for it, or set STINT_HOME to another folder.`;
    throw new StintError("conflict", "restore_running", message);
  }
  await takeBack(found);
  writeFileSync(path, own, { flush: true });
  return own;
}

export function unmarkHome(folder: string): void {
  rmSync(join(folder, MARK), { force: true });
}
