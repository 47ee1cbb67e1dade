import { existsSync } from "node:fs";
import { copyFile, mkdir, readdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { StintError } from "../../schemas/errors.ts";
import type { RepositorySource } from "../../schemas/worktree.ts";
import { type Bytes, toBytes, toText } from "../files/byte-string.ts";
import type { Checkout } from "../git/checkout.ts";
import {
  askGit,
  commitOf,
  git,
  gitLine,
  joinRecords,
  sealedGit,
  splitRecords,
  tryGit,
  usersGit,
  withEnv,
} from "../git/run.ts";
import { onDisk } from "./paths.ts";

export type StartingPoint = RepositorySource["at"] | { commit: string };
export type Head = { commit?: string | undefined; branch?: string | undefined };

type Refs = { direct: Map<Bytes, string>; symbolic: Map<Bytes, Bytes> };

/** Makes `folder` a repository with the source's branches, tags and history, and HEAD at the starting point. */
export async function copyHistory(source: Checkout, folder: string, at: StartingPoint): Promise<Head> {
  const gitDir = join(folder, ".git");
  const [refs, current] = await Promise.all([readRefs(source), readHead(source), init(source, gitDir)]);
  let head = at === "defaultBranch" ? defaultBranch(source, refs, current) : current;
  if (typeof at === "object" && "commit" in at) head = { commit: at.commit };

  await packReachable(source, gitDir, [...refs.direct.values(), ...(head.commit ? [head.commit] : [])]);
  if (head.branch && head.commit) refs.direct.set(toBytes(`refs/heads/${head.branch}`), head.commit);
  await writeRefs(gitDir, refs);
  if (typeof at === "object" && "pullRequest" in at) head = await fetchPullRequest(source, gitDir, at.pullRequest);
  await writeFile(join(gitDir, "HEAD"), head.branch ? `ref: refs/heads/${head.branch}\n` : `${head.commit}\n`);
  return head;
}

async function init(source: Checkout, gitDir: string): Promise<void> {
  const sealed = withEnv(sealedGit(gitDir, dirname(gitDir)), { GIT_DEFAULT_REF_FORMAT: "files" });
  await git(sealed, ["init", "--quiet", "--template=", `--object-format=${source.objectFormat}`]);
  await Promise.all(["hooks", "info"].map((name) => mkdir(join(gitDir, name))));
  const shallow = join(source.commonDir, "shallow");
  if (existsSync(shallow)) await copyFile(shallow, join(gitDir, "shallow"));
}

async function readRefs(source: Checkout): Promise<Refs> {
  const args = [
    "for-each-ref",
    "--format=%(objectname) %(refname) %(symref)",
    "refs/heads",
    "refs/remotes",
    "refs/tags",
  ];
  const refs: Refs = { direct: new Map(), symbolic: new Map() };
  for (const line of splitRecords(await git(usersGit(source.top), args), "\n")) {
    const [id = "", name = "", target] = line.split(" ");
    if (target) refs.symbolic.set(name, target);
    else refs.direct.set(name, id);
  }
  return refs;
}

async function readHead(source: Checkout): Promise<Head> {
  const [commit, ref] = await Promise.all([
    commitOf(usersGit(source.top), "HEAD"),
    askGit(usersGit(source.top), ["symbolic-ref", "--quiet", "HEAD"]),
  ]);
  return { commit, branch: ref?.replace(/^refs\/heads\//, "") };
}

/** A checkout's HEAD is wherever the user happens to work, so it counts only when nothing else tells. */
function defaultBranch(source: Checkout, refs: Refs, current: Head): Head {
  if (source.bare && current.commit) return current;
  const origin = "refs/remotes/origin/";
  const declared = refs.symbolic.get(`${origin}HEAD`)?.slice(origin.length);
  for (const branch of declared ? [declared] : ["main", "master"]) {
    const commit = refs.direct.get(`refs/heads/${branch}`) ?? refs.direct.get(origin + branch);
    if (commit) return { commit, branch: toText(branch) };
  }
  return current;
}

/**
 * Packs only what the refs reach. The source's object files also hold its stashes and whatever was once staged by
 * mistake, so they are neither linked nor copied. A partial clone stays as partial as it was.
 */
async function packReachable(source: Checkout, gitDir: string, tips: string[]): Promise<void> {
  // In quotes, a path may hold a colon.
  const borrowing = { GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(join(source.commonDir, "objects")) };
  const speed = ["--window=0", "--compression=1", "--delta-base-offset"];
  const args = [
    "pack-objects",
    "--quiet",
    "--revs",
    "--non-empty",
    "--missing=allow-any",
    ...speed,
    "objects/pack/pack",
  ];
  const pack = await gitLine(withEnv(sealedGit(gitDir), borrowing), args, joinRecords(tips, "\n"));
  const sourcePacks = await readdir(join(source.commonDir, "objects/pack")).catch(() => []);
  const isPartial = sourcePacks.some((name) => name.endsWith(".promisor"));
  if (pack && isPartial) await writeFile(join(gitDir, `objects/pack/pack-${pack}.promisor`), "");
}

async function writeRefs(gitDir: string, { direct, symbolic }: Refs): Promise<void> {
  const lines = [...direct].map(([name, id]) => `${id} ${name}`);
  await writeFile(join(gitDir, "packed-refs"), joinRecords(lines, "\n"), "latin1");
  for (const [name, target] of symbolic) {
    await mkdir(onDisk(gitDir, dirname(name)), { recursive: true });
    await writeFile(onDisk(gitDir, name), `ref: ${target}\n`, "latin1");
  }
}

/** Fetches straight into the copy, with the source's settings lent for this one command. */
async function fetchPullRequest(source: Checkout, gitDir: string, number: number): Promise<Head> {
  const [theirs, ours] = [`refs/pull/${number}/head`, `refs/remotes/pull/${number}`];
  const hasOrigin = await askGit(usersGit(source.top), ["config", "remote.origin.url"]);
  const fetcher = {
    ...withEnv(usersGit(source.top), { ...source.originEnv, GIT_DIR: gitDir }),
    settings: [`include.path=${join(source.commonDir, "config")}`],
  };
  const options = ["--quiet", "--no-tags", "--no-filter", "--no-write-fetch-head", "--no-recurse-submodules"];
  const problems: string[] = [];
  // The origin comes first, because a ref that the checkout fetched earlier may be behind.
  for (const from of hasOrigin ? ["origin", source.commonDir] : [source.commonDir]) {
    const { ok, problem } = await tryGit(fetcher, ["fetch", ...options, from, `+${theirs}:${ours}`]);
    if (ok) {
      const commit = await gitLine(sealedGit(gitDir), ["rev-parse", ours]);
      await git(sealedGit(gitDir), ["update-ref", `refs/heads/pr-${number}`, commit]);
      return { commit, branch: `pr-${number}` };
    }
    problems.push(problem);
    if (!problem.includes("couldn't find remote ref")) break;
  }
  const message = `Cannot fetch pull request ${number} (${problems[0]}). Check its number and the origin remote.`;
  throw new StintError("notFound", "pull_request_not_found", message);
}
