import * as fs from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { applyWorktree } from "../../../infra/worktrees/apply.ts";
import { applyAsBranch } from "../../../infra/worktrees/branch.ts";
import { deleteWorktree } from "../../../infra/worktrees/delete.ts";
import { diffWorktree } from "../../../infra/worktrees/diff.ts";
import {
  commit,
  exists,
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

const author = { name: "coder (agent)", email: "1@agents.stint.local" };

test("nothing that the agent has configured is run", async () => {
  const source = repository({ "a.txt": "a\n" });
  const { dir, root } = await worktreeOf([source]);
  const [marker, program] = [join(newFolder(), "ran"), join(root, "bin/git")];
  const script = `#!/bin/sh\ntouch ${marker}\ncat\n`;
  write(root, { "bin/git": script }, 0o755);
  commit(root, { "a.txt": "committed\n", ".gitattributes": "* filter=x diff=x merge=x\n" });
  const keys = {
    core: "fsmonitor pager editor sshCommand alternateRefsCommand",
    'filter "x"': "clean smudge",
    'diff "x"': "textconv command",
    'merge "x"': "driver",
    uploadpack: "packObjectsHook",
    gpg: "program",
  };
  const config = Object.entries(keys).flatMap(([section, names]) =>
    names.split(" ").map((name) => `[${section}]\n${name} = ${program}\n`),
  );
  const hooks = ["post-index-change", "reference-transaction", "pre-commit", "post-checkout"];
  for (const folder of [root, repository({ "n.txt": "n\n", ".gitattributes": "* filter=x\n" }, join(root, "nested"))]) {
    write(folder, { ".git/planted": config.join(""), "dirty.txt": "d\n" });
    fs.appendFileSync(join(folder, ".git/config"), "[include]\npath = planted\n");
    write(folder, Object.fromEntries(hooks.map((hook) => [`.git/hooks/${hook}`, script])), 0o755);
  }
  // The user's own filter of that name must not be set off by the agent's attributes either.
  write(process.env.HOME!, { ".gitconfig": `[filter "x"]\nclean = ${program}\nsmudge = ${program}\n` });
  const path = process.env.PATH;
  vi.stubEnv("PATH", `./bin:${path}`);
  onTestFinished(() => {
    vi.stubEnv("PATH", path);
    remove(process.env.HOME!, ".gitconfig");
  });

  await diffWorktree(dir);
  await expect(deleteWorktree(dir)).rejects.toMatchObject({ code: "unsaved_work" });
  await applyAsBranch(dir, { branch: "work", author });
  await applyWorktree(dir);

  expect([exists(marker), read(source, "nested/dirty.txt")]).toEqual([false, "d\n"]);
  git(root, "ls-files");
  expect(exists(marker), "git itself does run what was planted").toBe(true);
});

test.each<{ name: string; plant: (gitDir: string, secret: string) => unknown }>([
  { name: "a gitfile", plant: (gitDir, secret) => [remove(gitDir), fs.writeFileSync(gitDir, `gitdir: ${secret}\n`)] },
  { name: "a symlink", plant: (gitDir, secret) => [remove(gitDir), fs.symlinkSync(secret, gitDir)] },
  { name: "commondir", plant: (gitDir, secret) => write(gitDir, { commondir: secret }) },
  {
    name: "alternates",
    plant: (gitDir, secret) => write(gitDir, { "objects/info/alternates": join(secret, "objects") }),
  },
  {
    name: "a linked object folder",
    plant: (gitDir, secret) => [
      remove(gitDir, "objects"),
      fs.symlinkSync(join(secret, "objects"), join(gitDir, "objects")),
    ],
  },
  {
    name: "linked pack files",
    plant: (gitDir, secret) =>
      fs
        .readdirSync(join(secret, "objects/pack"))
        .map((name) => fs.symlinkSync(join(secret, "objects/pack", name), join(gitDir, "objects/pack", name))),
  },
])("$name does not lead Stint into another repository", async ({ plant }) => {
  const [source, other] = [repository({ "a.txt": "a\n" }), repository({ "secret.txt": "private\n" })];
  git(other, "repack", "-adq");
  const head = git(other, "rev-parse", "HEAD");
  const { dir, root } = await worktreeOf([source]);
  write(root, { "a.txt": "agent\n", ".git/refs/heads/main": `${head}\n` });
  plant(join(root, ".git"), join(other, ".git"));
  expect(git(root, "show", "HEAD:secret.txt"), "git itself does follow it").toBe("private");

  await expect(applyAsBranch(dir, { branch: "work", author })).rejects.toMatchObject({ code: "history_unreadable" });
  expect((await diffWorktree(dir)).files).toEqual([{ path: "a.txt", status: "modified" }]);
  await applyWorktree(dir);
  expect(read(source, "a.txt")).toBe("agent\n");
});

test("a folder or a submodule that is replaced by a symlink is not followed", async () => {
  const [source, elsewhere] = [repository({ "docs/a.txt": "a\n" }), newFolder()];
  repository({ "a.txt": "a\n" }, join(source, "lib"));
  write(elsewhere, { "a.txt": "private\n" });
  const { dir, root } = await worktreeOf([source]);
  for (const name of ["docs", "lib"]) {
    remove(root, name);
    fs.symlinkSync(elsewhere, join(root, name));
  }
  const { patch, files } = await diffWorktree(dir);
  expect(patch.toString()).not.toContain("private");
  expect(files.map(({ path, status }) => `${status} ${path}`)).toEqual([
    "deleted lib/a.txt",
    "added docs",
    "deleted docs/a.txt",
  ]);
});
