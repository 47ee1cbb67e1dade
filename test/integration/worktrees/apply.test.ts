import * as fs from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { applyWorktree } from "../../../infra/worktrees/apply.ts";
import { applyAsBranch } from "../../../infra/worktrees/branch.ts";
import { recordSetup } from "../../../infra/worktrees/create.ts";
import { deleteWorktree } from "../../../infra/worktrees/delete.ts";
import { diffWorktree } from "../../../infra/worktrees/diff.ts";
import { openManifest, storeFolder } from "../../../infra/worktrees/manifest.ts";
import { planMerge } from "../../../infra/worktrees/merge.ts";
import { snapshot } from "../../../infra/worktrees/snapshot.ts";
import { writeCheckouts } from "../../../infra/worktrees/write-checkout.ts";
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

const lines = (first = "first", last = "last") => `${first}\n2\n3\n4\n5\n6\n7\n8\n${last}\n`;
const author = { name: "coder (agent)", email: "1@agents.stint.local" };
const treeOf = (folder: string) => (git(folder, "add", "--all"), git(folder, "write-tree"));

function withSubmodule() {
  const source = repository({ "a.txt": "a\n" });
  git(source, "submodule", "--quiet", "add", repository({ "l.txt": "l\n" }), "lib");
  commit(source);
  return source;
}

test("diff and apply carry every kind of change", async () => {
  const start = {
    "a.txt": "a\n",
    "run.sh": "x\n",
    "old/moved.txt": lines(),
    "to-file/x": "x",
    "to-folder": "f",
    "logo.bin": Buffer.from([0, 1, 2]),
    ".gitignore": "*.log\n",
  };
  const [source, patched] = [repository(start), repository(start)];
  const { dir, root } = await worktreeOf([source]);
  write(root, { "forced.log": "kept\n" });
  git(root, "add", "--force", "forced.log");
  git(root, "mv", "old", "new");
  commit(root, { "committed.txt": "c\n" });
  remove(root, "to-file");
  remove(root, "to-folder");
  write(root, {
    "a.txt": Buffer.from("caf\xe9\r\n", "latin1"),
    "logo.bin": Buffer.from([0, 255]),
    "to-file": "f",
    "to-folder/x": "y",
    "skip.log": "",
    '-n "é"\n*': "odd",
  });
  fs.chmodSync(join(root, "run.sh"), 0o755);
  fs.symlinkSync("/nowhere", join(root, "link"));
  const gitData = fingerprint(join(source, ".git"));

  const { patch, files } = await diffWorktree(dir);
  const applied = await applyWorktree(dir);

  expect(applied).toEqual({ files, leftBehind: [] });
  expect(files).toContainEqual({ path: "forced.log", status: "added" });
  expect(fingerprint(join(source, ".git"))).toEqual(gitData);
  expect([exists(source, "old"), exists(source, "skip.log"), exists(source, ".stint-apply")]).toEqual([
    false,
    false,
    false,
  ]);
  const patchFile = join(newFolder(), "work.patch");
  fs.writeFileSync(patchFile, patch);
  git(patched, "apply", patchFile);
  for (const folder of [source, patched]) git(folder, "add", "--force", "forced.log");
  expect([treeOf(source), treeOf(patched)]).toEqual([treeOf(root), treeOf(root)]);
});

test.runIf(process.platform === "linux")("file names that are not UTF-8 go both ways", async () => {
  const named = (folder: string, name: string) => Buffer.from(`${folder}/${name}\xe9`, "latin1");
  const source = repository({});
  fs.writeFileSync(named(source, "old"), "old");
  const { dir, root } = await worktreeOf([source]);
  fs.renameSync(named(root, "old"), named(root, "new"));
  await applyWorktree(dir);
  expect(fs.readdirSync(source, "latin1")).toEqual([".git", "new\xe9"]);
});

test("apply merges with what the user has done meanwhile, committed or not", async () => {
  const source = repository({ "a.txt": lines(), "b.txt": lines("b"), "moved.txt": lines("m"), "private.txt": "p\n" });
  write(source, { "draft.txt": lines() });
  fs.chmodSync(join(source, "private.txt"), 0o600);
  const { dir, root } = await worktreeOf([source]);
  write(root, { "a.txt": lines("agent"), "b.txt": lines("agent"), "draft.txt": lines("agent"), "private.txt": "q\n" });
  git(root, "mv", "moved.txt", "there.txt");
  commit(source, { "a.txt": lines("first", "user") });
  write(source, { "b.txt": lines("b", "user"), "moved.txt": lines("m", "user"), "mine.txt": "mine\n" });

  await applyWorktree(dir);

  expect(["a.txt", "b.txt", "draft.txt", "there.txt", "mine.txt"].map((path) => read(source, path))).toEqual([
    lines("agent", "user"),
    lines("agent", "user"),
    lines("agent"),
    lines("m", "user"),
    "mine\n",
  ]);
  expect([exists(source, "moved.txt"), fs.statSync(join(source, "private.txt")).mode & 0o777]).toEqual([false, 0o600]);
});

test("conflicts are named, and change nothing in any repository", async () => {
  const clean = repository({ "a.txt": "a\n" }, join(newFolder(), "clean"));
  const source = repository({ both: "0\n", binary: "\0", deleted: "d\n", "linked/x": "x\n", ".gitignore": ".env\n" });
  const { dir, root } = await worktreeOf([clean, source]);
  const agents = {
    both: "agent\n",
    binary: "\0a",
    deleted: "agent\n",
    "linked/new": "n",
    ".env": "agent",
    ".gitignore": "",
    taken: "t",
    fine: "f",
  };
  write(join(root, "app"), agents);
  write(root, { "clean/a.txt": "agent\n" });
  write(source, { both: "user\n", binary: "\0u", ".env": "user", "taken/mine": "m" });
  remove(source, "deleted");
  remove(source, "linked");
  const elsewhere = newFolder();
  fs.symlinkSync(elsewhere, join(source, "linked"));
  const before = [clean, source, elsewhere].map(fingerprint);

  const conflict = await applyWorktree(dir).catch((error) => error);

  expect(conflict).toMatchObject({ code: "apply_conflict", message: expect.stringContaining("app/both") });
  expect(conflict.paths.toSorted()).toEqual(
    [".env", "binary", "both", "deleted", "linked/new", "taken"].map((path) => `app/${path}`),
  );
  expect([clean, source, elsewhere].map(fingerprint)).toEqual(before);
});

test("a failure half-way through the writing takes every step back", async () => {
  const sources = ["one", "two"].map((name) =>
    repository({ "a.txt": "a\n", "old/b.txt": "b\n", "z.txt": "z\n" }, join(newFolder(), name)),
  );
  const { dir, repositories } = await worktreeOf(sources);
  for (const { path } of repositories) {
    write(path, { "a.txt": "agent\n", "new/c.txt": "c\n", "z.txt": "agent\n" });
    remove(path, "old");
  }
  const parts = (await openManifest(dir)).parts.filter((part) => part.source);
  const plans = await Promise.all(
    parts.map(async (part) =>
      planMerge(storeFolder(dir, part.store), part, (await snapshot(dir, part)).tree, part.source!),
    ),
  );
  write(sources[1]!, { "z.txt": "saved just now\n" });

  await expect(writeCheckouts(plans)).rejects.toThrow("z.txt has just been changed");

  expect(sources.map((source) => git(source, "status", "--porcelain", "--ignored"))).toEqual(["", " M z.txt"]);
  expect(fs.readdirSync(sources[0]!)).toEqual([".git", "a.txt", "old", "z.txt"]);
});

test("apply can be repeated: after more work, with none, and after the user has undone it", async () => {
  const source = repository({ "a.txt": lines(), "b.txt": "b\n" });
  const { dir, root } = await worktreeOf([source]);
  write(root, { "a.txt": lines("one"), "b.txt": "changed\n" });
  await applyWorktree(dir);
  write(source, { "a.txt": lines("one", "user") });
  write(root, { "a.txt": lines("two"), "b.txt": "b\n" });
  await applyWorktree(dir);
  expect([read(source, "a.txt"), read(source, "b.txt")]).toEqual([lines("two", "user"), "b\n"]);
  expect((await applyWorktree(dir)).files).toEqual([]);
  git(source, "checkout", "--", ".");
  await applyWorktree(dir);
  expect(read(source, "a.txt")).toBe(lines("two"));
});

test("two spaces that apply at once both keep their changes", async () => {
  const source = repository({ "a.txt": lines() });
  const [one, two] = await Promise.all([worktreeOf([source]), worktreeOf([source])]);
  write(one.root, { "a.txt": lines("one") });
  write(two.root, { "a.txt": lines("first", "two") });
  await Promise.all([applyWorktree(one.dir), applyWorktree(two.dir)]);
  expect(read(source, "a.txt")).toBe(lines("one", "two"));
});

test("a file that set-up wrote comes back only when the agent has changed it", async () => {
  const source = repository({ lock: "1\n" });
  const { dir, root } = await worktreeOf([source]);
  write(root, { lock: "2\n", generated: "g\n", edited: "e\n" });
  await recordSetup(dir);
  write(root, { lock: "3\n", edited: "agent\n" });
  await applyWorktree(dir);
  expect([read(source, "lock"), read(source, "edited"), exists(source, "generated")]).toEqual([
    "3\n",
    "agent\n",
    false,
  ]);
});

test("work in a submodule, and in a repository that the agent made, comes back as files", async () => {
  const source = withSubmodule();
  const { dir, root } = await worktreeOf([source]);
  commit(join(root, "lib"), { "l.txt": "agent\n" });
  write(repository({ "main.rs": "fn\n", ".gitignore": "target\n" }, join(root, "tool")), { "target/out": "" });
  expect((await diffWorktree(dir)).patch.toString()).toContain("+++ b/lib/l.txt");
  expect((await applyWorktree(dir)).files.map(({ path }) => path)).toEqual([
    "lib/l.txt",
    "tool/.gitignore",
    "tool/main.rs",
  ]);
  expect([read(source, "lib/l.txt"), exists(source, "tool/.git")]).toEqual(["agent\n", false]);
});

test("work from a URL needs a checkout to go to, and files beside the repositories are named", async () => {
  const origin = repository({ "a.txt": "a\n" });
  const { dir, root } = await worktreeOf([`file://${origin}`, repository({})]);
  write(root, { "app/a.txt": "agent\n", "report.md": "r\n" });
  await expect(applyWorktree(dir)).rejects.toMatchObject({ code: "no_destination" });
  expect(await applyWorktree(dir, { into: { app: origin } })).toEqual({
    files: [{ path: "app/a.txt", status: "modified" }],
    leftBehind: ["report.md"],
  });
  await expect(deleteWorktree(dir)).rejects.toThrow("unsaved work: report.md.");
});

describe("as a branch", () => {
  test("keeps the agent's commits, commits the rest, and leaves the checkout alone", async () => {
    const source = repository({ "a.txt": "a\n", "gone.txt": "g\n", ".gitattributes": "*.txt text\n" });
    write(source, { "draft.md": "the user's\n" });
    const { dir, root } = await worktreeOf([source]);
    write(root, { "b.txt": "b\n" });
    git(root, "add", "b.txt");
    git(root, "commit", "--quiet", "-m", "Add b");
    write(root, { "c.txt": "c\r\n" });
    remove(root, "gone.txt");

    const created = await applyAsBranch(dir, {
      branch: "stint/work",
      author,
      coAuthor: { name: "User", email: "user@example.com" },
    });

    expect(created).toEqual([{ checkout: source, commit: git(source, "rev-parse", "stint/work") }]);
    expect(git(source, "rev-parse", "stint/work^")).toBe(git(root, "rev-parse", "HEAD"));
    expect(git(source, "show", "--name-status", "--format=%an|%(trailers:separator=)", "stint/work")).toBe(
      "coder (agent)|Co-Authored-By: User <user@example.com>\n\nA\tc.txt\nD\tgone.txt",
    );
    expect(git(source, "cat-file", "-s", "stint/work:c.txt")).toBe("2");
    expect(git(source, "status", "--porcelain", "--branch")).toBe("## main\n?? draft.md");
    expect(git(source, "fsck", "--strict")).toBe("");
    await deleteWorktree(dir);
  });

  test("makes no branch without work, and none when one repository cannot take it", async () => {
    const sources = [repository({ "a.txt": "a\n" }), repository({ "a.txt": "a\n" })];
    const { dir, repositories } = await worktreeOf(sources);
    expect(await applyAsBranch(dir, { branch: "work", author })).toEqual([]);
    for (const { path } of repositories) commit(path, { "b.txt": "b\n" });
    git(sources[1]!, "branch", "taken");
    git(sources[1]!, "branch", "work/nested");

    await expect(applyAsBranch(dir, { branch: "taken", author })).rejects.toMatchObject({ code: "branch_exists" });
    await expect(applyAsBranch(dir, { branch: "work", author })).rejects.toThrow("work/nested");
    await expect(applyAsBranch(dir, { branch: "a..b", author })).rejects.toMatchObject({ code: "branch_invalid" });
    expect(git(sources[0]!, "branch")).toBe("* main");
  });

  test("points at the work in a submodule", async () => {
    const source = withSubmodule();
    const { dir, root } = await worktreeOf([source]);
    write(root, { "lib/l.txt": "agent\n" });
    await applyAsBranch(dir, { branch: "work", author });
    expect(git(source, "rev-parse", "work:lib")).toBe(git(join(source, "lib"), "rev-parse", "work"));
    expect(git(join(source, "lib"), "show", "work:l.txt")).toBe("agent");
  });

  test("works in a repository with no commit, and in a shallow one", async () => {
    const [empty, deep] = [repository(), repository({})];
    commit(deep);
    git(deep, "clone", "--quiet", "--depth=1", `file://${deep}`, "../shallow");
    const { dir, repositories } = await worktreeOf([empty, join(deep, "../shallow")]);
    for (const { path } of repositories) write(path, { "a.txt": "a\n" });
    await applyAsBranch(dir, { branch: "work", author });
    expect(repositories.map(({ source }) => git(source, "show", "work:a.txt"))).toEqual(["a", "a"]);
  });
});

describe("deleting", () => {
  test.each<{ name: string; work: (root: string) => unknown; named: RegExp }>([
    { name: "one untracked file", work: (root) => write(root, { "new.txt": "" }), named: /new\.txt/ },
    {
      name: "a commit whose change was undone",
      work: (root) => [commit(root, { "a.txt": "b\n" }), commit(root, { "a.txt": "a\n" })],
      named: /commit \w+, commit/,
    },
    {
      name: "a commit on another branch",
      work: (root) => [git(root, "switch", "-c", "try"), commit(root, { x: "x" }), git(root, "switch", "main")],
      named: /commit/,
    },
    { name: "a stash", work: (root) => [write(root, { "a.txt": "b\n" }), git(root, "stash")], named: /commit/ },
    { name: "a broken history", work: (root) => write(root, { ".git/HEAD": "junk" }), named: /cannot be read/ },
  ])("refuses $name unless forced", async ({ work, named }) => {
    const { dir, root } = await worktreeOf([repository({ "a.txt": "a\n" })]);
    work(root);
    await expect(deleteWorktree(dir)).rejects.toMatchObject({
      code: "unsaved_work",
      message: expect.stringMatching(named),
    });
    expect(exists(root)).toBe(true);
    await deleteWorktree(dir, { force: true });
    expect(fs.readdirSync(join(dir, ".."))).toEqual([]);
  });

  test("needs no force once the work is applied, and follows no symlink", async () => {
    const [source, elsewhere] = [repository({ ".gitignore": "cache\n" }), newFolder()];
    git(source, "switch", "--quiet", "-c", "other");
    commit(source);
    git(source, "switch", "--quiet", "main");
    write(elsewhere, { kept: "" }, 0o400);
    const before = fingerprint(elsewhere);
    const { dir, root } = await worktreeOf([source]);
    commit(root, { "a.txt": "a\n" });
    write(root, { "cache/locked/file": "" });
    fs.symlinkSync(elsewhere, join(root, "cache/link"));
    fs.chmodSync(join(root, "cache/locked"), 0o500);
    await applyWorktree(dir);

    await deleteWorktree(dir);
    await deleteWorktree(dir);

    expect([exists(dir), fingerprint(elsewhere)]).toEqual([false, before]);
  });
});
