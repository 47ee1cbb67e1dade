import { join, relative } from "node:path";
import { StintError } from "../../schemas/errors.ts";
import type { GitIdentity } from "../../schemas/worktree.ts";
import { toBytes } from "../files/byte-string.ts";
import { coAuthorTrailer, identityEnv } from "../git/identity.ts";
import { askGit, commitOf, git, gitLine, sealedGit, tryGit, usersGit, withEnv } from "../git/run.ts";
import { destinationOf, type Destinations, oneAtATime } from "./destination.ts";
import { type History, withHistory } from "./history.ts";
import { isLoose, type Opened, openManifest, type Part, workFolder, writeManifest } from "./manifest.ts";
import { coveredBy } from "./paths.ts";
import { isInPlace, snapshotTree } from "./snapshot.ts";
import { changedPaths, GITLINK_MODE, gitOver, putInIndex, readTree, writeTree } from "./store.ts";

export type BranchRequest = {
  branch: string;
  /** Of the one commit that takes what the agent has left uncommitted. */
  author: GitIdentity;
  coAuthor?: GitIdentity | undefined;
  into?: Destinations | undefined;
};

export type CreatedBranch = { checkout: string; commit: string };

/**
 * Makes a branch with the agent's commits in each source repository that has work, in all of them or in none.
 * Their files, index and other refs stay as they are.
 */
export function applyAsBranch(dir: string, request: BranchRequest): Promise<CreatedBranch[]> {
  return oneAtATime(async () => {
    const opened = await openManifest(dir);
    const ref = await branchRef(opened.dir, request.branch);
    const tips = new Map<Part, CreatedBranch>();
    for (const part of opened.parts.filter((each) => !isLoose(each) || opened.repositories.length === 0)) {
      await withHistory(opened.dir, part, async (history) => {
        // A submodule that the agent has removed has no history left, and its parent's commit records that.
        if (!isInPlace(opened.dir, part)) return;
        const now = await snapshotTree(opened.dir, part, history);
        const commit = await commitTheRest({ opened, part, history, now, request, tips });
        if (commit === undefined || commit === part.commit) return;
        const checkout = (await destinationOf(opened, part, request.into)).top;
        await expectFree(checkout, ref);
        await fetchCommit(checkout, history, commit);
        tips.set(part, { checkout, commit });
        part.saved.push(now, ...(history.head ? [history.head] : []));
      });
    }
    await createRefs([...tips.values()], ref);
    await writeManifest(opened.dir, opened);
    return [...tips.values()];
  });
}

async function branchRef(cwd: string, branch: string): Promise<string> {
  const ref = `refs/heads/${branch}`;
  if (!/^(-|HEAD$)/.test(branch) && (await tryGit(usersGit(cwd), ["check-ref-format", ref])).ok) return ref;
  throw new StintError("invalid", "branch_invalid", `Git does not allow "${branch}" as a branch name. Choose another.`);
}

async function expectFree(checkout: string, ref: string): Promise<void> {
  // Creating the branch that an empty checkout is on would make all of its files look deleted.
  const isCurrent = (await askGit(usersGit(checkout), ["symbolic-ref", "--quiet", "HEAD"])) === ref;
  if (!isCurrent && !(await commitOf(usersGit(checkout), ref))) return;
  throw new StintError("conflict", "branch_exists", `${checkout} already has ${ref}. Choose another name.`);
}

type Rest = {
  opened: Opened;
  part: Part;
  history: History;
  now: string;
  request: BranchRequest;
  /** Those of the parts that are done, which include all inner ones. */
  tips: ReadonlyMap<Part, CreatedBranch>;
};

/** The agent's HEAD, or a commit on top of it. What was uncommitted at the start and is untouched stays out of it. */
async function commitTheRest({ opened, part, history, now, request, tips }: Rest): Promise<string | undefined> {
  const { head, gitDir } = history;
  const folder = workFolder(opened.dir, part.folder);
  if (part.commit && !head) {
    const message = `The git history in ${folder} cannot be read. Apply without --branch to get the files.`;
    throw new StintError("conflict", "history_unreadable", message);
  }

  const emptyTree = await gitLine(history.git, ["mktree"]);
  const files = await readTree(history.git, now);
  const changes = await Promise.all([
    changedPaths(history.git, part.start, now),
    changedPaths(history.git, part.commit ?? emptyTree, head ?? emptyTree),
  ]);
  const isForeign = coveredBy(part.foreign);
  const committed = await readTree(history.git, head ?? emptyTree);
  const touched = [...new Set(changes.flat())].filter((path) => !isForeign(path));
  const present = touched.filter((path) => files.has(path));
  const gone = touched.filter((path) => !files.has(path) && committed.get(path)?.mode !== GITLINK_MODE);
  const submodules = [...tips]
    .map(
      ([inner, { commit }]) =>
        [toBytes(relative(part.folder, inner.folder)), { mode: GITLINK_MODE, blob: commit }] as const,
    )
    .filter(([path]) => committed.get(path)?.mode === GITLINK_MODE);

  // Read from disk again and not taken from the snapshot, so that line endings are normalised as in any commit.
  const over = gitOver(gitDir, folder, join(gitDir, "index"));
  await git(over, ["read-tree", head ?? emptyTree]);
  await putInIndex(over, submodules);
  const tree = await writeTree(over, present, gone);
  if (tree === (head ? await gitLine(history.git, ["rev-parse", `${head}^{tree}`]) : emptyTree)) return head;

  const paragraphs = [
    "Add the agent's uncommitted work",
    ...(request.coAuthor ? [coAuthorTrailer(request.coAuthor)] : []),
  ];
  const committer = withEnv(sealedGit(gitDir), identityEnv(request.author));
  return gitLine(committer, [
    "commit-tree",
    tree,
    ...(head ? ["-p", head] : []),
    ...paragraphs.flatMap((text) => ["-m", text]),
  ]);
}

/** The objects are the agent's work, so git checks them as it would a stranger's. */
async function fetchCommit(checkout: string, history: History, commit: string): Promise<void> {
  const settings = ["protocol.version=2", "protocol.file.allow=always", "fetch.fsckObjects=true"];
  const options = ["--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"];
  await git({ ...usersGit(checkout), settings }, ["fetch", ...options, history.gitDir, commit]);
}

async function createRefs(branches: readonly CreatedBranch[], ref: string): Promise<void> {
  const created: CreatedBranch[] = [];
  try {
    for (const branch of branches) {
      await git(usersGit(branch.checkout), ["update-ref", ref, branch.commit, ""]);
      created.push(branch);
    }
  } catch (error) {
    for (const { checkout, commit } of created) await git(usersGit(checkout), ["update-ref", "-d", ref, commit]);
    throw error;
  }
}
