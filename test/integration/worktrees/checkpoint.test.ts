import { chmodSync, lstatSync, readlinkSync, symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { takeCheckpoint } from "../../../infra/worktrees/checkpoint.ts";
import { diffWorktree } from "../../../infra/worktrees/diff.ts";
import { forkWorktree } from "../../../infra/worktrees/fork.ts";
import type { Checkpoint } from "../../../schemas/worktree.ts";
import {
  commit,
  exists,
  fingerprint,
  git,
  newFolder,
  read,
  remove,
  repository,
  useTemporaryFolders,
  worktreeOf,
  write,
} from "../../support/repositories.ts";

useTemporaryFolders();

async function fork(from: string, checkpoint: Checkpoint) {
  const dir = join(newFolder(), "fork");
  return { dir, ...(await forkWorktree(from, checkpoint, dir)) };
}

test("a fork has the files of its checkpoint, whatever kind of change came before and after", async () => {
  const files = { ".gitignore": "deps/\n", same: "1", gone: "1", toFolder: "1", "toLink/x": "1", tool: "1" };
  const { dir, root } = await worktreeOf([repository(files)]);
  await takeCheckpoint(dir);
  for (const path of ["gone", "toFolder", "toLink"]) remove(root, path);
  write(root, { same: "2", "toFolder/y": "2", "new é\n": "2", "deps/lib": "2" });
  symlinkSync("toFolder", join(root, "toLink"));
  chmodSync(join(root, "tool"), 0o755);
  repository({ inner: "2" }, join(root, "nested"));
  const gitBefore = fingerprint(join(root, ".git"));
  const checkpoint = await takeCheckpoint(dir);
  expect(fingerprint(join(root, ".git"))).toEqual(gitBefore);
  const { patch } = await diffWorktree(dir);

  for (const path of ["toFolder", "toLink", "nested"]) remove(root, path);
  write(root, { same: "3", gone: "3", later: "3", ".gitignore": "deps/\nhidden\n", hidden: "3" });
  const forked = await fork(dir, checkpoint);

  expect((await diffWorktree(forked.dir)).patch.toString()).toBe(patch.toString());
  expect(["same", "nested/inner", "deps/lib"].map((path) => read(forked.root, path))).toEqual(["2", "2", "2"]);
  expect(["gone", "later", "hidden"].filter((path) => exists(forked.root, path))).toEqual([]);
  expect(readlinkSync(join(forked.root, "toLink"))).toBe("toFolder");
  expect(lstatSync(join(forked.root, "tool")).mode & 0o100).toBeTruthy();
});

test("each repository's git goes back to its branch and commit, also from packed refs", async () => {
  const sources = ["one", "two"].map((name) => repository({ a: "1" }, join(newFolder(), name)));
  const { dir, root } = await worktreeOf(sources);
  git(join(root, "one"), "switch", "-qc", "work/first");
  const head = commit(join(root, "one"), { a: "2" });
  git(join(root, "one"), "pack-refs", "--all");
  write(root, { "notes.md": "2" });
  const checkpoint = await takeCheckpoint(dir);
  commit(join(root, "one"), { a: "3" });
  git(join(root, "one"), "switch", "-qc", "second");
  remove(root, "notes.md");
  const outside = newFolder();
  remove(root, "two");
  symlinkSync(outside, join(root, "two"));

  const forked = await fork(dir, checkpoint);
  const one = (...args: string[]) => git(join(forked.root, "one"), ...args);
  expect([one("rev-parse", "HEAD"), one("status", "--short", "--branch")]).toEqual([head, "## work/first"]);
  expect([read(forked.root, "notes.md"), read(forked.root, "two/a")]).toEqual(["2", "1"]);
  expect(fingerprint(outside)).toEqual({});
});

test("a very large file stays out of the store", async () => {
  const { dir, root } = await worktreeOf([repository({ a: "1" })]);
  const before = await takeCheckpoint(dir);
  write(root, { "huge.log": "" });
  truncateSync(join(root, "huge.log"), 33 * 2 ** 20);

  expect(await takeCheckpoint(dir)).toEqual(before);
});
