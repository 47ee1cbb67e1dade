import { realpath, stat } from "node:fs/promises";
import { resolve } from "node:path";
import { StintError } from "../../schemas/errors.ts";
import { toText } from "../files/byte-string.ts";
import { splitRecords, tryGit, usersGit } from "./run.ts";

export type Checkout = {
  /** The top of the working tree, or the repository itself when it is bare. */
  top: string;
  /** Holds the objects and refs. It lies outside `top` for a linked worktree and a submodule. */
  commonDir: string;
  bare: boolean;
  objectFormat: string;
  /** What git needs to reach the origin, where the user's own credentials do not serve. */
  originEnv?: Record<string, string>;
};

/** The repository that a folder belongs to, if any. For the user's folders only, never for an agent's. */
export async function findCheckout(folder: string): Promise<Checkout | undefined> {
  if (!(await stat(folder).catch(() => undefined))?.isDirectory()) return undefined;
  const cwd = await realpath(folder);
  const facts = ["--is-inside-work-tree", "--show-object-format", "--git-common-dir", "--show-cdup"];
  const { ok, output, problem } = await tryGit(usersGit(cwd), ["rev-parse", ...facts]);
  if (!ok && problem.includes("not a git repository (or any")) return undefined;
  if (!ok) throw new StintError("invalid", "repository_unreadable", `Git cannot read ${folder}: ${problem}`);

  const [inWorkTree, objectFormat = "", common = "", up = ""] = splitRecords(toText(output), "\n");
  const commonDir = resolve(cwd, common);
  const bare = inWorkTree !== "true";
  return { top: bare ? commonDir : resolve(cwd, up), commonDir, bare, objectFormat };
}
