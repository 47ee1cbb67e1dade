import { readdirSync, type Stats } from "node:fs";
import { writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import type { Bytes } from "../files/byte-string.ts";
import { type Git, git, gitLine, sealedGit, splitRecords, tryGit } from "../git/run.ts";
import type { Part } from "./manifest.ts";
import { eachInTurn, isFileOrLink, lookupIn, onDisk, parentsOf } from "./paths.ts";
import { changedPaths, gitOver, readTree, sameVersion, type Version, withScratch, writeTree } from "./store.ts";

/** What is to happen to one checkout. */
export type MergePlan = {
  store: string;
  checkout: string;
  writes: Map<Bytes, Version>;
  deletions: Set<Bytes>;
  /** The files that the plan was made for, as they were then. */
  seen: Map<Bytes, Stats>;
  conflicts: Bytes[];
};

type Sides = Record<"base" | "users" | "agents", Version | undefined>;
const CONFLICT = Symbol("conflict");

/** Works out the three-way merge of the snapshot `now` into the files of a checkout, which it only reads. */
export function planMerge(store: string, part: Part, now: string, checkout: string): Promise<MergePlan> {
  return withScratch(store, async (scratch) => {
    const repository = sealedGit(store);
    const baseTree = part.applied ?? part.start;
    const changes = await Promise.all([part.start, baseTree].map((tree) => changedPaths(repository, tree, now)));
    const paths = [...new Set(changes.flat())];
    const seen = await filesAt(checkout, paths);
    const usersTree = await writeTree(gitOver(store, checkout, join(scratch, "index")), [...seen.keys()]);
    const read = (tree: string): ReturnType<typeof readTree> => readTree(repository, tree);
    const [copied, base, users, agents] = await Promise.all([
      read(part.copied),
      read(baseTree),
      read(usersTree),
      read(now),
    ]);

    const sides = new Map<Bytes, Sides>();
    for (const path of paths) {
      // A file as it was copied is the user's to lose, whatever set-up or an apply that they undid has made of it.
      const isUntouched = sameVersion(users.get(path), copied.get(path));
      sides.set(path, {
        base: (isUntouched ? users : base).get(path),
        users: users.get(path),
        agents: agents.get(path),
      });
    }
    followRenames(sides, await renamesBetween(repository, baseTree, now));

    const plan: MergePlan = { store, checkout, writes: new Map(), deletions: new Set(), seen, conflicts: [] };
    for (const [path, side] of sides) {
      const merged = await mergeFile(repository, scratch, side);
      if (merged === CONFLICT) plan.conflicts.push(path);
      else if (sameVersion(merged, users.get(path))) continue;
      else if (merged) plan.writes.set(path, merged);
      else plan.deletions.add(path);
    }
    return { ...plan, conflicts: [...plan.conflicts, ...obstructed(plan)] };
  });
}

/** Names are compared exactly, or a file system that ignores case would take a renamed file for its old self. */
async function filesAt(checkout: string, paths: readonly Bytes[]): Promise<Map<Bytes, Stats>> {
  const [lookup, found, listings] = [lookupIn(checkout), new Map<Bytes, Stats>(), new Map<Bytes, Set<Bytes>>()];
  await eachInTurn(paths, (path) => {
    const stats = lookup(path);
    if (!stats || !isFileOrLink(stats)) return;
    const folder = dirname(path);
    if (!listings.has(folder)) listings.set(folder, new Set(readdirSync(onDisk(checkout, folder), "latin1")));
    if (listings.get(folder)?.has(basename(path))) found.set(path, stats);
  });
  return found;
}

async function renamesBetween(repository: Git, from: string, to: string): Promise<[Bytes, Bytes][]> {
  const args = ["diff-tree", "-r", "-z", "--name-status", "--find-renames", "--diff-filter=R", from, to];
  const fields = splitRecords(await git(repository, args));
  return fields.flatMap((_, at): [Bytes, Bytes][] => (at % 3 ? [] : [[fields[at + 1] ?? "", fields[at + 2] ?? ""]]));
}

/** The user's edits to a file go along when the agent has moved it. */
function followRenames(sides: Map<Bytes, Sides>, renames: [Bytes, Bytes][]): void {
  for (const [from, to] of renames) {
    const [old, moved] = [sides.get(from), sides.get(to)];
    if (!old?.users || !moved || moved.users) continue;
    sides.set(to, { ...old, agents: moved.agents });
    sides.set(from, { ...old, base: old.users });
  }
}

/** The side that has changed, or nothing when both have, differently. */
function changedSide<Value>(base: Value, users: Value, agents: Value): Value | typeof CONFLICT {
  if (users === agents || base === agents) return users;
  return base === users ? agents : CONFLICT;
}

async function mergeFile(
  repository: Git,
  scratch: string,
  sides: Sides,
): Promise<Version | undefined | typeof CONFLICT> {
  const { base, users, agents } = sides;
  if (sameVersion(users, agents) || sameVersion(base, agents)) return users;
  if (sameVersion(base, users)) return agents;
  if (!base || !users || !agents || ![base, users, agents].every(({ mode }) => mode.startsWith("100"))) return CONFLICT;

  const mode = users.mode === base.mode ? agents.mode : users.mode;
  const blob = changedSide(base.blob, users.blob, agents.blob);
  if (blob !== CONFLICT) return { mode, blob };
  const files = await Promise.all(
    [users, base, agents].map(async (version, at) => {
      const file = join(scratch, String(at));
      await writeFile(file, await git(repository, ["cat-file", "blob", version.blob]), "latin1");
      return file;
    }),
  );
  const { ok, output } = await tryGit(repository, ["merge-file", "--stdout", ...files]);
  return ok ? { mode, blob: await gitLine(repository, ["hash-object", "-w", "--stdin"], output) } : CONFLICT;
}

/** New files whose place, or the place of one of whose folders, is taken by something that stays. */
function obstructed({ checkout, writes, deletions, seen }: MergePlan): Bytes[] {
  const lookup = lookupIn(checkout);
  const deletedInAnyCase = new Set([...deletions].map((path) => path.toLowerCase()));
  const stays = (path: Bytes): boolean => {
    const stats = lookup(path);
    if (!stats?.isDirectory()) return stats !== undefined && !deletedInAnyCase.has(path.toLowerCase());
    const names = readdirSync(onDisk(checkout, path), "latin1");
    return names.length === 0 || names.some((name) => stays(`${path}/${name}`));
  };
  const blocksFolder = (parent: Bytes): boolean => !lookup(parent)?.isDirectory() && stays(parent);
  return [...writes.keys()].filter((path) => !seen.has(path) && (stays(path) || parentsOf(path).some(blocksFolder)));
}
