import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { coAuthorEnv, installCoAuthorHooks } from "../../infra/git/co-author.ts";
import { agentIdentity, identityEnv } from "../../infra/git/identity.ts";
import { commit, git, newFolder, read, repository, useTemporaryFolders, write } from "../support/repositories.ts";

useTemporaryFolders();

const agent = { id: "0b1e7c1e-5a0f-4c58-9d53-1d0a3f6f2b11", name: "coder" };
const person = { name: "A $(User) 'Name'", email: "user@example.com" };
const trailer = `Co-Authored-By: ${person.name} <user@example.com>`;

async function shellIn(root: string, callerEnv = {}) {
  const hooksDir = newFolder();
  await installCoAuthorHooks(hooksDir);
  const base = { PATH: process.env.PATH, HOME: newFolder(), GIT_EDITOR: "true", ...callerEnv };
  const env = {
    ...base,
    ...identityEnv(agentIdentity(agent), callerEnv),
    ...(await coAuthorEnv({ person, root, hooksDir }, base)),
  };
  return (line: string, cwd = root) =>
    execFileSync("sh", ["-ec", line], { cwd, env, encoding: "utf8", stdio: "pipe" }).trim();
}

const lastMessage = (root: string) => git(root, "log", "-1", "--format=%B");

test("the agent is author and committer, and the person is named once as co-author", async () => {
  const root = repository({});
  const config = read(root, ".git/config");
  const sh = await shellIn(root);
  sh(
    "git commit --allow-empty --no-verify -m '#12 Fix it' -m '---' && git commit --allow-empty --amend --no-edit --cleanup=whitespace",
  );
  const identity = `coder (agent) <${agent.id}@agents.stint.local>`;
  expect(git(root, "log", "-1", "--format=%an <%ae>|%cn <%ce>")).toBe(`${identity}|${identity}`);
  expect(lastMessage(root)).toBe(`#12 Fix it\n\n---\n\n${trailer}`);
  expect(read(root, ".git/config")).toBe(config);
});

test("the caller's identity and git settings win, and the domain can be set", async () => {
  const root = repository({});
  const settings = { GIT_CONFIG_COUNT: "1", GIT_CONFIG_KEY_0: "some.key", GIT_CONFIG_VALUE_0: "kept" };
  const sh = await shellIn(root, { GIT_AUTHOR_NAME: "Release bot", ...settings });
  expect(sh("git commit -q --allow-empty -m Release && git log -1 --format='%an|%cn' && git config some.key")).toBe(
    "Release bot|coder (agent)\nkept",
  );
  expect(agentIdentity(agent, "bots.example.com").email).toBe(`${agent.id}@bots.example.com`);
});

test.each([".git/hooks", ".husky"])("the repository's own hooks in %s still run, and can refuse", async (hooks) => {
  const root = repository({ "src/a.txt": "a\n" });
  if (hooks === ".husky") git(root, "config", "core.hooksPath", hooks);
  write(
    join(root, hooks),
    {
      "pre-commit": "#!/bin/sh\n! test -e refuse\n",
      "prepare-commit-msg": '#!/bin/sh\nprintf "\\nHooked: $2\\n" >>"$1"\n',
    },
    0o755,
  );
  const sh = await shellIn(join(root, "src"));
  sh("git commit --allow-empty -m Work");
  expect(lastMessage(root)).toBe(`Work\n\nHooked: message\n${trailer}`);
  expect(() => sh("touch ../refuse && git commit --allow-empty -m Refused")).toThrow("Command failed");
});

test("a merge gets the trailer; replayed commits, empty messages and other repositories do not", async () => {
  const [root, other] = [repository({}), repository({})];
  git(root, "switch", "--quiet", "-c", "topic");
  commit(root, { "a.txt": "a\n" }, "The user's");
  git(root, "switch", "--quiet", "main");
  commit(root, { "b.txt": "b\n" });
  const sh = await shellIn(root);

  expect(sh("git rebase -q main topic && git log -1 --format=%B")).toBe("The user's");
  expect(sh("git switch -q --detach main && git cherry-pick topic >/dev/null && git log -1 --format=%B")).toBe(
    "The user's",
  );
  sh("git switch -q main && git merge --no-ff topic");
  expect(lastMessage(root)).toBe(`Merge branch 'topic'\n\n${trailer}`);
  for (const message of ["", "-m ''"])
    expect(() => sh(`git commit --allow-empty ${message}`)).toThrow("empty commit message");
  expect(sh("git commit -q --allow-empty -m Fixture && git log -1 --format=%B", other)).toBe("Fixture");
});
