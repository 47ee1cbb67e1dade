import { existsSync, linkSync, lstatSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { copyFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { type Bytes, toBytes } from "../files/byte-string.ts";
import { commitOf, type Git, sealedGit } from "../git/run.ts";
import { type Part, storeFolder, workFolder } from "./manifest.ts";
import { eachInTurn, lookupIn, onDisk } from "./paths.ts";
import { withScratch } from "./store.ts";

/** All that is taken from an agent's git directory: data, and nothing that names a program or another place. */
const TAKEN = /^(HEAD|packed-refs|refs(\/.+)?|objects(\/[0-9a-f]{2}(\/[0-9a-f]+)?|\/pack(\/[\w-]+\.(pack|idx))?)?)$/;

/** In a store: the settings of the copy that decide how files are normalised for a commit. */
export const COMMIT_SETTINGS = "commit-settings";

export type History = {
  /** The agent's refs and objects under Stint's settings. Whatever is written there is thrown away afterwards. */
  git: Git;
  gitDir: string;
  /** Absent before the first commit, and when the agent has broken or replaced its git directory. */
  head: string | undefined;
};

/** Lends a safe view of the commits in a part's copy. Git never runs in the agent's own git directory. */
export function withHistory<Result>(
  dir: string,
  part: Part,
  use: (history: History) => Promise<Result>,
): Promise<Result> {
  const store = storeFolder(dir, part.store);
  return withScratch(store, async (gitDir) => {
    for (const folder of ["objects/info", "refs"]) mkdirSync(join(gitDir, folder), { recursive: true });
    await writeFile(join(gitDir, "objects/info/alternates"), "../../objects\n");
    await copyFile(join(store, COMMIT_SETTINGS), join(gitDir, "config"));
    if (existsSync(join(store, "shallow"))) await copyFile(join(store, "shallow"), join(gitDir, "shallow"));

    const agents = join(part.folder, ".git");
    const isFolder = lookupIn(workFolder(dir))(toBytes(agents))?.isDirectory();
    if (isFolder) await linkData(workFolder(dir, agents), gitDir, "");
    if (!existsSync(join(gitDir, "HEAD"))) await writeFile(join(gitDir, "HEAD"), "ref: refs/none\n");

    const git = sealedGit(gitDir);
    return use({ git, gitDir, head: await commitOf(git, "HEAD") });
  });
}

/** Hard links cost nothing, and what has been linked and checked here cannot be swapped by a running agent. */
async function linkData(from: string, to: string, folder: Bytes): Promise<void> {
  const entries = readdirSync(onDisk(from, folder), { withFileTypes: true, encoding: "latin1" });
  await eachInTurn(entries, async (entry) => {
    const path = folder + entry.name;
    if (!TAKEN.test(path)) return;
    const target = onDisk(to, path);
    try {
      if (entry.isDirectory()) {
        mkdirSync(target, { recursive: true });
        await linkData(from, to, `${path}/`);
      } else if (entry.isFile()) {
        linkSync(onDisk(from, path), target);
        if (!lstatSync(target).isFile()) rmSync(target);
      }
    } catch (error) {
      // The agent's git may be removing a lock or packing its objects just now.
      if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
    }
  });
}
