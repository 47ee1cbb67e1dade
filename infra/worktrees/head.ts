import { closeSync, constants, fstatSync, openSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Checkpoint } from "../../schemas/worktree.ts";
import { toBytes } from "../files/byte-string.ts";
import { type Part, workFolder } from "./manifest.ts";
import { lookupIn } from "./paths.ts";

const MAX_REFS_BYTES = 16 * 2 ** 20;
/** No step of it starts with a dot, so it cannot lead out of the git directory. */
const ON_BRANCH = /^ref: refs\/heads\/([^\s./][^\s/]*(?:\/[^\s./][^\s/]*)*)\n/;
const COMMIT = /^[0-9a-f]{40}(?:[0-9a-f]{24})?\b/;

/** Where the agent's git stands. It is read from the files, since a safe view for git costs more than a checkpoint. */
export function readHead(dir: string, part: Part): Omit<Checkpoint[string], "tree"> {
  const read = (name: string): string => readPlainFile(workFolder(dir), join(part.folder, ".git", name));
  const head = read("HEAD");
  const branch = ON_BRANCH.exec(head)?.[1];
  if (!branch) return { commit: COMMIT.exec(head)?.[0] };
  const ref = `refs/heads/${branch}`;
  const isPacked = (line: string): boolean => line.endsWith(` ${ref}`);
  const line = read(ref) || read("packed-refs").split("\n").find(isPacked);
  return { branch, commit: COMMIT.exec(line ?? "")?.[0] };
}

/** Empty for anything else that the agent may have put there, such as a symlink or a pipe. */
function readPlainFile(folder: string, path: string): string {
  let file: number | undefined;
  try {
    if (!lookupIn(folder)(toBytes(path))?.isFile()) return "";
    file = openSync(join(folder, path), constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    return fstatSync(file).size <= MAX_REFS_BYTES ? readFileSync(file, "utf8") : "";
  } catch {
    return "";
  } finally {
    if (file !== undefined) closeSync(file);
  }
}
