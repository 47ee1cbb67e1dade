import * as fs from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { createWorktree } from "../../../infra/worktrees/create.ts";
import { onLoopback } from "../../support/loopback.ts";
import {
  commit,
  exists,
  fingerprint,
  git,
  newFolder,
  read,
  repository,
  requestFor,
  status,
  useTemporaryFolders,
  worktreeOf,
  write,
} from "../../support/repositories.ts";

useTemporaryFolders();

function withPullRequest() {
  const origin = repository({ "a.txt": "main\n" });
  git(origin, "checkout", "--quiet", "--detach");
  const head = commit(origin, { "a.txt": "proposed\n" });
  git(origin, "update-ref", "refs/pull/7/head", head);
  git(origin, "checkout", "--quiet", "main");
  return { origin, head };
}

test("a pull request pins its repository, and the others stay on their default branches", async () => {
  const { origin, head } = withPullRequest();
  const clone = join(newFolder(), "app");
  git(origin, "clone", "--quiet", `file://${origin}`, clone);
  const other = repository({ "b.txt": "main\n" });
  git(other, "checkout", "--quiet", "-b", "topic");
  commit(other, { "b.txt": "topic\n" });
  write(other, { "draft.txt": "" });
  const before = fingerprint(clone);

  const { root, repositories } = await worktreeOf([], {
    repositories: [
      { source: clone, at: { pullRequest: 7 } },
      { source: other, at: "defaultBranch" },
      { source: `file://${origin}`, name: "by-url", at: { pullRequest: 7 } },
      { source: origin, name: "own-ref", at: { pullRequest: 7 } },
    ],
  });

  expect(fingerprint(clone)).toEqual(before);
  expect(repositories.map(({ name, branch }) => `${name} ${branch}`)).toEqual([
    "app pr-7",
    "app-2 main",
    "by-url pr-7",
    "own-ref pr-7",
  ]);
  for (const name of ["app", "by-url", "own-ref"]) {
    expect([git(join(root, name), "rev-parse", "HEAD"), read(root, name, "a.txt")]).toEqual([head, "proposed\n"]);
  }
  expect([read(root, "app-2/b.txt"), status(join(root, "app-2"))]).toEqual(["main\n", ""]);
});

test("an included file is not written through a symlink that a pull request plants", async () => {
  const [source, elsewhere] = [repository({ ".gitignore": "*.env\n" }), newFolder()];
  git(source, "checkout", "--quiet", "--detach");
  fs.symlinkSync(elsewhere, join(source, "config"));
  git(source, "update-ref", "refs/pull/1/head", commit(source));
  git(source, "checkout", "--quiet", "main");
  write(source, { "config/dev.env": "S=1" });
  await worktreeOf([], { repositories: [{ source, at: { pullRequest: 1 } }], include: ["*.env"] });
  expect(fs.readdirSync(elsewhere)).toEqual([]);
});

test("the credentials in a URL serve the clone, and appear in no record or message", async () => {
  const origin = repository({ "a.txt": "a\n" });
  git(origin, "update-server-info");
  const server = createServer(({ url = "", headers }, response) => {
    const file = join(origin, ".git", url.replace(/^\/app.git|\?.*/g, ""));
    if (headers.authorization !== `Basic ${btoa("me:made-up-secret")}`)
      response.writeHead(401, { "www-authenticate": "Basic" }).end();
    else if (exists(file)) response.end(fs.readFileSync(file));
    else response.writeHead(404).end();
  });
  const { host } = new URL((await onLoopback(server)).url);

  const { dir, root, repositories } = await worktreeOf([`http://me:made-up-secret@${host}/app.git`]);
  const failure = await worktreeOf([`http://me:made-up-secret@${host}/other.git`]).catch((error) => error);

  expect([read(root, "a.txt"), repositories[0]?.source]).toEqual(["a\n", `http://${host}/app.git`]);
  const files = Object.keys(fingerprint(dir)).filter((path) => fs.statSync(path).isFile());
  expect(files.filter((path) => read(path).includes("made-up-secret"))).toEqual([]);
  expect(failure.code).toBe("clone_failed");
  expect(failure.message).not.toContain("made-up-secret");
});

test.each([
  { code: "not_a_repository", repositories: () => [{ source: newFolder(), at: "workingTree" as const }] },
  {
    code: "pull_request_not_found",
    repositories: () => [{ source: withPullRequest().origin, at: { pullRequest: 8 } }],
  },
])("a failure ($code) leaves nothing behind", async ({ code, repositories }) => {
  const request = requestFor([], { repositories: repositories() });
  await expect(createWorktree(request)).rejects.toMatchObject({ code });
  expect(fs.readdirSync(dirname(request.dir))).toEqual([]);
});
