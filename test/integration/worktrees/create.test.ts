import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { findCheckout } from "../../../infra/git/checkout.ts";
import { createWorktree, recordSetup } from "../../../infra/worktrees/create.ts";
import { diffWorktree } from "../../../infra/worktrees/diff.ts";
import { openWorktree } from "../../../infra/worktrees/manifest.ts";
import {
  commit,
  exists,
  fingerprint,
  git,
  newFolder,
  read,
  remove,
  repository,
  requestFor,
  status,
  useTemporaryFolders,
  worktreeOf,
  write,
} from "../../support/repositories.ts";

useTemporaryFolders();

const gitFiles = (root: string) =>
  Object.keys(fingerprint(join(root, ".git"))).filter((path) => fs.statSync(path).isFile());

test("a copy has the checkout's history and uncommitted changes, and the source stays as it was", async () => {
  const source = repository({
    "a.txt": "a\n",
    "gone.txt": "gone\n",
    "src/b.txt": "b\n",
    ".gitignore": ".env\nnode_modules\n",
  });
  git(source, "tag", "v1");
  write(source, {
    "a.txt": "edited\n",
    "staged.txt": "staged\n",
    "new/é x.txt": "new\n",
    ".env": "S=1",
    "node_modules/p/i.js": "",
  });
  write(source, { "run.sh": "#!/bin/sh\n" }, 0o755);
  fs.symlinkSync("a.txt", join(source, "link"));
  git(source, "add", "staged.txt");
  remove(source, "gone.txt");
  fs.utimesSync(join(source, "src/b.txt"), 1, 1);
  const before = fingerprint(source);

  const { dir, root, workdir, repositories } = await worktreeOf([join(source, "src")]);

  expect(fingerprint(source)).toEqual(before);
  expect(workdir).toBe(join(root, "src"));
  expect(repositories).toEqual([
    {
      name: "app",
      source,
      path: root,
      commit: git(source, "rev-parse", "HEAD"),
      branch: "main",
      leftOut: [".env", "node_modules"],
      leftOutCount: 2,
    },
  ]);
  git(source, "reset", "--quiet");
  expect(status(root)).toBe(status(source));
  expect(git(root, "describe", "--tags")).toBe("v1");
  expect(git(root, "fsck", "--strict")).toBe("");
  expect(fs.readlinkSync(join(root, "link"))).toBe("a.txt");
  expect(fs.statSync(join(root, "run.sh")).mode & 0o100).toBeTruthy();
  expect([exists(root, ".env"), exists(root, "node_modules")]).toEqual([false, false]);
  expect(gitFiles(root).filter((path) => fs.statSync(path).nlink > 1)).toEqual([]);
  expect((await diffWorktree(dir)).files).toEqual([]);
});

test("a copy carries no credential, hook, program, stash or once-staged file", async () => {
  const source = repository({ "a.txt": "a\n", ".gitignore": ".env\n" });
  const marker = join(newFolder(), "ran");
  write(source, { ".env": "staged by mistake" });
  git(source, "add", "--force", ".env");
  const blob = git(source, "rev-parse", ":.env");
  git(source, "stash");
  git(source, "remote", "add", "origin", "https://user:made-up-secret@example.com/acme/app.git?token=made-up-secret");
  git(source, "remote", "add", "helper", "ext::run made-up-secret");
  git(source, "config", "http.extraHeader", "Authorization: made-up-secret");
  git(source, "config", "credential.helper", "!echo made-up-secret");
  write(source, { ".git/hooks/post-checkout": `#!/bin/sh\ntouch ${marker} # made-up-secret\n` }, 0o755);
  git(source, "config", "core.fsmonitor", join(source, ".git/hooks/post-checkout"));

  const { root } = await worktreeOf([source]);

  expect(gitFiles(root).filter((path) => read(path).includes("made-up-secret"))).toEqual([]);
  expect(git(root, "remote", "get-url", "origin")).toBe("https://example.com/acme/app.git");
  expect(() => git(root, "cat-file", "-e", blob)).toThrow(/cat-file/);
  expect(exists(marker)).toBe(false);
});

test("the user's own ignore rules hold in the copy", async () => {
  const source = repository({ "a.txt": "a\n" });
  write(process.env.HOME!, { ".config/git/ignore": "*.swp\n" });
  write(source, { ".git/info/exclude": "notes\r\n", notes: "mine", "a.swp": "" });
  const { dir, root, repositories } = await worktreeOf([source]);
  write(root, { notes: "", "b.swp": "" });
  expect(repositories[0]?.leftOut).toEqual(["a.swp", "notes"]);
  expect(status(root)).toBe("");
  expect((await diffWorktree(dir)).files).toEqual([]);
});

test("include brings ignored files, which stay out of the diff", async () => {
  const source = repository({ ".gitignore": ".env\nnode_modules/\nsecrets/\ndist/\n", "web/a.js": "" });
  const paths = [
    ".env",
    "draft/.env",
    "draft/x",
    "secrets/dev.json",
    "secrets/live.json",
    "dist/a.js",
    "node_modules/p/dist/i.js",
  ];
  write(source, Object.fromEntries(paths.map((path) => [path, path])));
  fs.symlinkSync("a.js", join(source, "dist/link.js"));

  const { dir, root, repositories } = await worktreeOf([source], { include: [".env", "./secrets/dev.json", "dist"] });

  expect(paths.filter((path) => !exists(root, path))).toEqual(["secrets/live.json", "node_modules/p/dist/i.js"]);
  expect(fs.readlinkSync(join(root, "dist/link.js"))).toBe("a.js");
  expect(repositories[0]?.leftOut).toEqual(["node_modules", "secrets"]);
  remove(root, ".gitignore");
  expect((await diffWorktree(dir)).files).toEqual([{ path: ".gitignore", status: "deleted" }]);
});

test("Stint's home stays out of the copy when it lies in the checkout", async () => {
  const source = repository({ "a.txt": "a\n" });
  const stintHome = join(source, "var/stint");
  write(stintHome, { key: "made-up" });
  const { root } = await worktreeOf([source], { stintHome, dir: join(stintHome, "spaces/one"), include: ["*"] });
  expect(fs.readdirSync(root)).toEqual([".git", "a.txt"]);
});

test.each<{ name: string; prepare: (source: string) => string; branch?: string; changes?: string }>([
  {
    name: "a repository with no commit",
    prepare: () => {
      const source = repository();
      write(source, { "a.txt": "a\n" });
      return source;
    },
    branch: "main",
    changes: "?? a.txt",
  },
  {
    name: "a detached HEAD that no branch reaches",
    prepare: (source) => {
      git(source, "checkout", "--quiet", "--detach");
      commit(source, { "c.txt": "c\n" });
      return source;
    },
  },
  {
    name: "a linked worktree",
    prepare: (source) => {
      git(source, "worktree", "add", "--quiet", "-b", "topic", "../linked");
      write(join(source, "../linked"), { "a.txt": "edited\n" });
      return join(source, "../linked");
    },
    branch: "topic",
    changes: " M a.txt",
  },
  {
    name: "a shallow clone",
    prepare: (source) => {
      commit(source);
      git(source, "clone", "--quiet", "--depth=1", `file://${source}`, "../shallow");
      return join(source, "../shallow");
    },
    branch: "main",
  },
  {
    name: "a sparse, partial clone",
    prepare: (source) => {
      git(source, "config", "uploadpack.allowFilter", "true");
      git(source, "clone", "--quiet", "--sparse", "--filter=blob:none", `file://${source}`, "../sparse");
      return join(source, "../sparse");
    },
    branch: "main",
  },
  {
    name: "a clone that borrows its objects, in a folder with an odd name",
    prepare: (source) => {
      git(source, "clone", "--quiet", "--shared", source, '../my: "app" é');
      return join(source, '../my: "app" é');
    },
    branch: "main",
  },
  {
    name: "a checkout with CRLF by autocrlf",
    prepare: (source) => {
      git(source, "clone", "--quiet", "--config=core.autocrlf=true", source, "../crlf");
      return join(source, "../crlf");
    },
    branch: "main",
  },
  {
    name: "a SHA-256 repository",
    prepare: (source) => {
      git(source, "init", "--quiet", "--initial-branch=main", "--object-format=sha256", "../sha256");
      commit(join(source, "../sha256"), { "a.txt": "a\n" });
      return join(source, "../sha256");
    },
    branch: "main",
  },
])("copies $name", async ({ prepare, branch, changes = "" }) => {
  const source = prepare(repository({ "a.txt": "a\n", "deep/b.txt": "b\n" }));
  const before = fingerprint(dirname(source));

  const { dir, root, repositories } = await worktreeOf([source]);

  expect(fingerprint(dirname(source))).toEqual(before);
  expect(repositories[0]?.branch).toBe(branch);
  expect(git(root, "branch", "--show-current")).toBe(branch ?? "");
  expect(read(root, "a.txt")).toBe(read(source, "a.txt"));
  expect(status(root)).toBe(changes);
  commit(root, { "work.txt": "work\n" });
  expect((await diffWorktree(dir)).files).toEqual([{ path: "work.txt", status: "added" }]);
});

test("submodules come along with their changes, and one that is not checked out stays empty", async () => {
  const source = repository({ "a.txt": "a\n" });
  for (const name of ["libs/used", "unused"])
    git(source, "submodule", "--quiet", "add", repository({ "l.txt": "l\n" }), name);
  commit(source);
  git(source, "submodule", "--quiet", "deinit", "unused");
  write(source, { "libs/used/l.txt": "edited\n" });
  const before = fingerprint(source);

  const working = await worktreeOf([source]);
  const clean = await worktreeOf([], { repositories: [{ source, at: "defaultBranch" }] });

  expect(fingerprint(source)).toEqual(before);
  expect(git(working.root, "submodule", "status").replace(/ \(.*/g, "")).toBe(
    git(source, "submodule", "status").replace(/ \(.*/g, ""),
  );
  expect(status(working.root)).toBe(" M libs/used");
  expect(fs.readdirSync(join(working.root, "unused"))).toEqual([]);
  expect([status(clean.root), read(clean.root, "libs/used/l.txt")]).toEqual(["", "l\n"]);
});

test("with no repository the root is empty", async () => {
  const { dir, root, workdir, repositories } = await worktreeOf([]);
  expect([fs.readdirSync(root), workdir, repositories]).toEqual([[], root, []]);
  write(root, { "notes.md": "hello\n" });
  expect((await diffWorktree(dir)).files).toEqual([{ path: "notes.md", status: "added" }]);
  expect(await findCheckout(newFolder())).toBeUndefined();
});

test("ten creations at once, of one worktree and of several, do not race", async () => {
  const request = requestFor([repository({ "a.txt": "a\n" })]);
  const dirs = Array.from({ length: 10 }, (_, at) => (at < 6 ? request.dir : `${request.dir}-${at}`));
  const worktrees = await Promise.all(dirs.map((dir) => createWorktree({ ...request, dir })));
  expect(new Set(worktrees.map(({ root }) => root)).size).toBe(5);
  expect(worktrees.map(({ root }) => read(root, "a.txt") + status(root))).toEqual(dirs.map(() => "a\n"));
  expect(fs.readdirSync(dirname(request.dir))).toEqual(["one", "one-6", "one-7", "one-8", "one-9"]);
});

test("a creation that was cut off is not taken for a worktree, and is cleared away", async () => {
  const request = requestFor([repository({ "a.txt": "a\n" })]);
  write(`${request.dir}.partial`, { "attempt/work/app/a.txt": "hal" });
  await expect(openWorktree(request.dir)).rejects.toMatchObject({ code: "worktree_missing" });
  expect(read((await createWorktree(request)).root, "a.txt")).toBe("a\n");
  expect(fs.readdirSync(dirname(request.dir))).toEqual(["one"]);
});

test("creating again keeps the work, and a root that was deleted is an error", async () => {
  const request = requestFor([repository({ "a.txt": "a\n" })]);
  const { root } = await createWorktree(request);
  write(root, { "a.txt": "work\n" });
  expect(read((await createWorktree(request)).root, "a.txt")).toBe("work\n");
  remove(root);
  await expect(openWorktree(request.dir)).rejects.toMatchObject({ code: "worktree_missing" });
  await expect(createWorktree(request)).rejects.toMatchObject({ code: "worktree_missing" });
});

test("what set-up wrote is not the agent's work, and set-up is recorded once", async () => {
  const { dir, root, setupDone } = await worktreeOf([repository({ lock: "1\n" })]);
  write(root, { lock: "2\n", generated: "g\n" });
  await recordSetup(dir);
  write(root, { "work.txt": "work\n" });
  await recordSetup(dir);
  expect([setupDone, (await openWorktree(dir)).setupDone]).toEqual([false, true]);
  expect((await diffWorktree(dir)).files).toEqual([{ path: "work.txt", status: "added" }]);
});
