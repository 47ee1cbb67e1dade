import { generateKeyPairSync } from "node:crypto";
import { describe, expect, onTestFinished, test } from "vitest";
import { Broker, type Purpose } from "../../../infra/code-host/broker.ts";
import { Keyring } from "../../../infra/code-host/keyring.ts";
import { silentLog } from "../../../infra/log.ts";
import { connectNats } from "../../../infra/nats/connect.ts";
import { newId } from "../../../infra/new-id.ts";
import type { StartRun } from "../../../schemas/api/runs.ts";
import type { CodeHostKind } from "../../../schemas/code-host.ts";
import type { Guardrails } from "../../../schemas/guardrails.ts";
import { callerCredentials } from "../../../schemas/provider-variables.ts";
import { StintClient } from "../../../services/edges/client/client.ts";
import { APP, PERSONAL_TOKEN, startGitHub } from "../../support/github.ts";
import { commit, git, newFolder, read, useTemporaryFolders } from "../../support/repositories.ts";
import type { Script } from "../../support/scripted-model.ts";
import { bash, call, scripted, startedRun, useStint } from "../../support/stint.ts";
import { soon } from "../../support/waiting.ts";

useTemporaryFolders();
const stint = useStint();

const WORK = "git checkout -qb fix && echo fixed > fix && git add . && git commit -qm Fix";
/** A push that no reading of the command line shows. */
const script = (push: string) => `echo '${push}' > .git/ship && chmod +x .git/ship && .git/ship`;

async function codeHost(kinds: CodeHostKind[] = ["app"], names?: string[]) {
  const github = await startGitHub(names);
  const { url } = github;
  for (const kind of kinds) {
    const body = kind === "app" ? { kind, url, ...APP } : { kind, url, token: PERSONAL_TOKEN };
    await stint.client.call("PUT /v1/code-hosts", { body });
    onTestFinished(async () => {
      await stint.client.call("DELETE /v1/code-hosts/{kind}", { params: { kind }, query: { url } });
    });
  }
  return github;
}

async function start(url: string, replies: Script, guardrails: Guardrails = {}, more: Partial<StartRun> = {}) {
  const workspaceSettings = { repositories: { app: `${url}/acme/app.git` }, guardrails };
  const run = await stint.start(replies, { inPlace: false, workspaceSettings, ...more });
  const events = async (type: string): Promise<any[]> =>
    (await stint.events(run.runId)).filter((event) => event.type === type).map(({ data }) => data);
  const results = async () => (await events("tool.completed")).map(({ output }) => output as string);
  async function answer(verb: "approve" | "deny", number = 1) {
    await expect.poll(() => events("ApprovalRequested"), soon).toHaveLength(number);
    const params = { approvalId: `${run.runId}-a${number}` };
    return stint.client.call(`POST /v1/approvals/{approvalId}/${verb}`, { params, body: { by: "owner" } });
  }
  const waits = () => expect.poll(() => events("run.waiting"), soon).toMatchObject([{ reason: "approval" }]);
  return { ...run, events, results, answer, waits, ended: async () => (await stint.wait(run.runId)).report };
}

describe("the gateway", () => {
  test("lets an allowed push through, with a large pack, and the run never has a token that writes", async () => {
    const github = await codeHost(["app"], ["app", "app-docs"]);
    const basic = "$(printf x-access-token:$GH_TOKEN | base64 | tr -d '\\n')";
    const run = await start(
      github.url,
      [
        bash(
          `head -c 20000000 /dev/urandom > large && git config core.compression 0 && ${WORK} && git push -u origin fix && git fetch`,
        ),
        bash(
          script(
            `git -c "http.extraHeader=Authorization: Basic ${basic.replaceAll("'", '"')}" push ${github.url.replace("//", "//me@")}/acme/app.git fix:main`,
          ),
        ),
        bash(`git push ${github.url}/acme/app-docs.git fix; git ls-remote ${github.url}/acme/app-docs.git; env`),
        "Done.",
      ],
      { gitPush: "allow", unreadable: "allow" },
    );
    await run.ended();
    const [pushed, direct, others] = await run.results();
    expect(pushed).toContain("[new branch]");
    expect(git(github.bare(), "cat-file", "-s", "fix:large")).toBe("20000000");
    expect(direct).toContain("403");
    expect(others).toMatch(/acme\/app-docs is not one of this space's repositories[^]*app-docs answered 401/);
    expect(await run.events("PushDecided")).toMatchObject([
      { verdict: "allowed", updates: [{ ref: "refs/heads/fix" }] },
    ]);

    const reading = { repositories: ["app"], permissions: { contents: "read", pull_requests: "read" } };
    expect(github.tokens).toMatchObject([
      reading,
      reading,
      { repositories: ["app"], permissions: { contents: "write" } },
    ]);
    expect(JSON.stringify(await stint.events(run.runId))).not.toMatch(/ghs_|stint-run-/);
    await expect.poll(github.live, soon).toEqual([]);
  });

  test("denies by the real refs, however the push is spelt, and refuses all of it", async () => {
    const github = await codeHost();
    const before = git(github.bare(), "rev-parse", "main");
    const large = "head -c 3000000 /dev/urandom > large";
    const replies = [bash(`${large} && ${WORK} && ${script("git push origin HEAD:refs/heads/main fix")}`), "Done."];
    const run = await start(github.url, replies, { gitPush: "allow", commands: { "git push origin main": "deny" } });
    expect((await run.ended()).denied).toMatchObject([
      { tool: "git push", call: expect.stringContaining("move refs/heads/main") },
    ]);
    expect((await run.results())[0]).toMatch(/remote rejected.*`git push origin main` is denied by the workspace rule/);
    expect([github.branches(), git(github.bare(), "rev-parse", "main")]).toEqual([["main"], before]);
  });

  test("asks once for a push that the command shows, and again for one that it hides", async () => {
    const github = await codeHost();
    const run = await start(github.url, [
      bash(`${WORK} && git push origin fix && ${script("git push origin fix:more")}`),
      "Done.",
    ]);
    await run.answer("approve");
    expect((await run.answer("deny", 2)).detail).toMatch(/^Push to .*acme\/app\ncreate refs\/heads\/more at \w{40}$/);
    await run.ended();
    expect((await run.results())[0]).toContain("owner refused it");
    expect(github.branches()).toEqual(["fix", "main"]);
  });

  test("keeps a script's push waiting, and lets it go on when it is approved", async () => {
    const github = await codeHost();
    const run = await start(github.url, [bash(`${WORK} && ${script("git push origin fix")}`), "Done."]);
    await run.answer("approve");
    expect(await run.ended()).toMatchObject({ status: "completed", denied: [] });
    expect(github.branches()).toContain("fix");
  });

  const heldPush = call("bash", { command: `${WORK} && ${script("git push origin fix")}`, timeout_seconds: 60 });
  const again = call("bash", { command: ".git/ship", timeout_seconds: 60 });
  const impatient = { timeout_seconds: 1 };

  test("an approval that comes after the command, with no worker holding the run, serves its continuation", async () => {
    const github = await codeHost();
    const settings = { ...impatient, max_turns: 1, turn_limit_restarts: 2 };
    const run = await start(github.url, [heldPush, again, "Done."], {}, { settings });
    await run.waits();
    await expect.poll(github.live, soon).toEqual([]);
    expect(github.branches()).toEqual(["main"]);
    await run.answer("approve");
    expect(await run.ended()).toMatchObject({ status: "completed" });
    expect(run.model.requests[1]?.system).toContain("This push is approved now");
    expect(github.branches()).toContain("fix");
  });

  test("a push that was refused later is not put to a person again", async () => {
    const github = await codeHost();
    const run = await start(github.url, [heldPush, again, "Done."], {}, { settings: impatient });
    await run.waits();
    await run.answer("deny");
    await run.ended();
    expect(run.model.requests[1]?.last.text).toContain("This push is denied. owner refused it.");
    expect(await run.events("ApprovalRequested")).toHaveLength(1);
    expect(github.branches()).toEqual(["main"]);
  });

  test("stopping the run withdraws the request", async () => {
    const run = await start((await codeHost()).url, [heldPush], {}, { settings: impatient });
    await run.waits();
    await stint.client.call("POST /v1/runs/{runId}/stop", { params: { runId: run.runId }, body: {} });
    await run.ended();
    expect(await run.events("ApprovalSettled")).toMatchObject([{ outcome: "withdrawn" }]);
  });

  test.each([
    [0, "No approver is connected"],
    [0.2, "Nobody approved it in time"],
  ])("with a time-out of %d s and no answer, a push is denied", async (approval_timeout_seconds, reason) => {
    const github = await codeHost();
    const run = await start(github.url, [heldPush, "Done."], {}, { settings: { approval_timeout_seconds } });
    expect((await run.ended()).denied[0]?.reason).toContain(reason);
    expect(github.branches()).toEqual(["main"]);
  });

  test("serves a checkout's origin over SSH too, and replaces a token that the host has dropped", async () => {
    const github = await codeHost();
    const folder = newFolder();
    git(folder, "clone", "--quiet", github.bare(), ".");
    git(folder, "remote", "set-url", "origin", `ssh://git@${new URL(github.url).host}/acme/app.git`);
    const replies: Script = (_request, index) => {
      for (const token of github.tokens) token.isRevoked = true;
      return index < 2 ? bash("git ls-remote origin main") : "Done.";
    };
    const run = await start(github.url, replies, {}, { folder, workspaceSettings: undefined });
    await run.ended();
    expect(await run.results()).toEqual(Array(2).fill(expect.stringContaining("refs/heads/main")));
  });
});

test("a pipeline's shell step pushes through the gateway, and its tokens end with it", async () => {
  const github = await codeHost();
  const workspace = newId("ws");
  await stint.configure(workspace, {
    repositories: { app: `${github.url}/acme/app.git` },
    guardrails: { gitPush: "allow" },
    pipelines: { ship: { steps: { push: { shell: "git push origin HEAD:refs/heads/step" } } } },
  });
  await stint.client.call("POST /v1/pipeline-runs", { body: { workspace, pipeline: "ship" } });
  await expect.poll(() => github.branches(), soon).toContain("step");
  await expect.poll(github.live, soon).toEqual([]);
});

test("a pull request is opened under prCreate, and once", async () => {
  const github = await codeHost();
  const open = (head: string) => call("open_pull_request", { head, title: "Fix it" });
  const replies = [
    bash(`${WORK} && git push origin fix`),
    open("fix"),
    open("fix"),
    open("absent"),
    open("fix"),
    "Done.",
  ];
  const run = await start(github.url, replies, { gitPush: "allow" });
  for (const number of [1, 2, 3]) await run.answer("approve", number);
  await run.answer("deny", 4);
  await run.ended();
  expect(github.pulls).toMatchObject([{ head: { ref: "fix" }, base: { ref: "main" }, title: "Fix it" }]);
  expect((await run.results()).slice(1)).toEqual(
    ["Opened pull request 1", "open for this branch already", "answered 422", "rule for prCreate"].map((text) =>
      expect.stringContaining(text),
    ),
  );
});

const SHIP = [
  bash(`${WORK} && git push origin fix`),
  call("open_pull_request", { head: "fix", title: "Fix" }),
  "Done.",
];
const MAY_SHIP = { gitPush: "allow", prCreate: "allow" } as const;

test("a repository is copied, pushed to and given a pull request under its old name", async () => {
  const github = await codeHost(["app"], ["other", "product"]);
  github.renamed = { app: "product" };
  const run = await start(github.url, SHIP, MAY_SHIP);
  await run.ended();
  expect((await run.results())[1]).toContain("acme/product/pull/1");
  expect(new Set(github.tokens.flatMap(({ repositories }) => repositories))).toEqual(new Set(["product"]));
});

test.each([401, 403, 404])("a token that gets a %i while it is fresh is tried again", async (status) => {
  const github = await codeHost();
  github.lag = { requests: 1, status };
  const run = await start(github.url, SHIP, MAY_SHIP);
  await run.ended();
  expect((await run.results())[1]).toContain("Opened pull request 1");
});

test("a pull request that somebody else has just opened is found, and not one of another branch", async () => {
  const github = await codeHost();
  const pull = (number: number, ref: string) => ({
    number,
    html_url: "",
    title: "",
    head: { ref },
    base: { ref: "main" },
  });
  github.pulls.push(pull(1, "fix"));
  github.faults.push(["GET /repos/acme/app/pulls", 200, [pull(9, "other")]]);
  const run = await start(github.url, SHIP, MAY_SHIP);
  await run.ended();
  expect((await run.results())[1]).toContain("Pull request 1 is open");
});

test("a private pull request is copied through the broker", async () => {
  const github = await codeHost();
  const folder = newFolder();
  git(folder, "clone", "--quiet", github.bare(), ".");
  commit(folder, { "README.md": "Proposed\n" });
  git(folder, "push", "--quiet", "origin", "HEAD:refs/pull/3/head");
  const { workdir } = await (await start(github.url, ["Done."], {}, { pullRequest: { number: 3 } })).ended();
  expect(read(workdir!, "README.md")).toBe("Proposed\n");
  expect(read(workdir!, ".git/config")).not.toMatch(/ghs_|Authorization/);
  expect(github.tokens).toMatchObject([{ isRevoked: true }]);
});

test("the fallback token serves the server's owner alone, whatever a request says, and no command gets it", async () => {
  const github = await codeHost(["app", "token"]);
  github.installedOn = [];
  const push = (branch: string) => [bash(`git push origin HEAD:refs/heads/${branch}; env`), "Done."];
  const owners = await start(github.url, push("owners"), { gitPush: "allow" });
  await owners.ended();
  expect((await owners.results())[0]).not.toMatch(/GH_TOKEN|github_pat/);

  const { workspace, spaceId } = owners;
  const grant = { params: { workspace }, body: { user: "host", role: "owner" } } as const;
  const { token } = await stint.client.call("POST /v1/workspaces/{workspace}/tokens", grant);
  const member = new StintClient({ url: stint.client.endpoint.url, token });
  const model = await scripted(push("members"));
  const body = { workspace, prompt: "Push.", git: { byHostOwner: true }, credentials: callerCredentials(model.env) };
  await expect(member.call("POST /v1/runs", { body })).rejects.toMatchObject({ code: "clone_failed" });
  await stint.wait(startedRun(await member.call("POST /v1/runs", { body: { ...body, spaceId } })).run.runId);
  expect(model.requests[1]?.last.text).toContain("a fallback token serves only the server's owner");
  expect(github.branches()).toEqual(["main", "owners"]);
});

test("a run with no repository on the code host has no gateway, tool or token", async () => {
  const github = await codeHost();
  const { model } = await stint.run([bash("env"), "Done."]);
  expect(JSON.stringify(model.requests[1])).not.toMatch(/open_pull_request|GH_TOKEN|insteadOf/);
  expect(github.calls).toEqual([]);
});

describe("the broker", () => {
  const ISSUE = "POST /app/installations";

  async function setUp(connection = stint.platform.store.connection) {
    const github = await codeHost();
    const { credentials } = stint.platform;
    const broker = new Broker(credentials, connection, silentLog);
    const repository = { host: github.url, owner: "acme", name: "app", remote: "" };
    const newKeyring = () => {
      const keyring = new Keyring({ broker, credentials }, [repository]);
      const key = (purpose: Purpose = "read") => keyring.requireKey(repository, purpose);
      return { key, close: () => keyring.close() };
    };
    return { github, broker, newKeyring, ...newKeyring() };
  }

  test("two runs at once get a token each, and one that is about to expire is replaced", async () => {
    const { github, newKeyring, key, close } = await setUp();
    const other = newKeyring();
    github.lifetimeMs = 60_000;
    const [first, others] = await Promise.all([key(), other.key()]);
    github.lifetimeMs = 3_600_000;
    const second = await key();
    expect(new Set([first, others, second, await key()].map(({ token }) => token)).size).toBe(3);
    await close();
    expect(github.live()).toMatchObject([{ token: others.token }]);
    await other.close();
  });

  test("revokes the token of a process that is gone, and no other", async () => {
    const connection = await connectNats(stint.nats.url, silentLog);
    const [lost, living] = [await setUp(connection), await setUp()];
    await Promise.all([lost.key(), living.key()]);
    await connection.close();
    await stint.addServices({ only: ["worker"] });
    await expect.poll(lost.github.live, soon).toEqual([]);
    await stint.platform.broker.revokeAbandoned();
    expect(living.github.live()).toHaveLength(1);
    await living.close();
  });

  test("a token that could not be revoked is revoked later", async () => {
    const { github, key, close } = await setUp();
    await key();
    github.faults.push(["DELETE", 403, { message: "API rate limit exceeded" }, { "retry-after": "600" }]);
    await close();
    await stint.platform.broker.revokeAbandoned();
    expect([github.faults, github.live()]).toEqual([[], []]);
  });

  test("so is a fresh one that the host did not know yet", async () => {
    const { github, broker, key, close } = await setUp();
    github.lag.requests = 1;
    await key();
    await close();
    await broker.revokeAbandoned();
    expect(github.live()).toEqual([]);
  });

  test("notices that the app has been installed, and installed anew", async () => {
    const { github, key, close } = await setUp();
    github.installedOn = [];
    await expect(key()).rejects.toMatchObject({ code: "code_host_no_access" });
    github.installedOn = ["app"];
    await key();
    github.installation++;
    expect((await key("push")).token).toBe(github.tokens[1]?.token);
    await close();
  });

  test.each([
    ["a blank Retry-After", { "retry-after": "" }],
    [
      "a reset on a clock that is behind",
      { "x-ratelimit-remaining": "0", "x-ratelimit-reset": "1600", date: new Date(1_000_000).toUTCString() },
    ],
  ])("a limit with %s holds for all of an installation's tokens", async (_case, headers) => {
    const { github, broker, key } = await setUp();
    const keys = [await key(), await key("push")];
    const route = "GET /repos/acme/app";
    github.calls.length = 0;
    github.faults.push([route, 403, { message: "You have exceeded a secondary rate limit" }, headers]);
    for (const each of keys)
      await expect(broker.call(each, { route })).rejects.toMatchObject({ code: "code_host_rate_limited" });
    expect(github.calls).toEqual([route]);
  });

  test.each([
    ["https://github.com", "https://api.github.com"],
    ["https://acme.ghe.com", "https://api.acme.ghe.com"],
    ["https://ghe.example", "https://ghe.example/api/v3"],
  ])("the API of %s is at %s", async (url, apiUrl) => {
    const { codeHosts } = stint.platform.credentials;
    await codeHosts.put({ kind: "token", url, token: PERSONAL_TOKEN });
    expect(await codeHosts.delete("token", url)).toMatchObject({ apiUrl });
  });

  test("outlasts a fault and a short rate limit", async () => {
    const { github, key, close } = await setUp();
    github.faults.push([ISSUE, 502, {}], [ISSUE, 429, { message: "Secondary rate limit" }, { "retry-after": "0" }]);
    expect((await key()).token).toBe(github.tokens[0]?.token);
    await close();
  });

  test("reports a long rate limit, and makes no call until it is over", async () => {
    const { github, key } = await setUp();
    const headers = { "x-ratelimit-remaining": "0", "x-ratelimit-reset": String(Math.round(Date.now() / 1000) + 900) };
    github.faults.push([ISSUE, 403, { message: "API rate limit exceeded" }, headers]);
    for (const _ of [1, 2]) await expect(key()).rejects.toMatchObject({ code: "code_host_rate_limited" });
    expect(github.calls.filter((each) => each.startsWith(ISSUE))).toHaveLength(1);
  });

  test("says what to do about a wrong key", async () => {
    const { github, key } = await setUp();
    const store = (privateKey: string) =>
      stint.client.call("PUT /v1/code-hosts", { body: { kind: "app", url: github.url, ...APP, privateKey } });
    await expect(store(newId("key"))).rejects.toThrow("no RSA private key");
    const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
    await store(privateKey.export({ type: "pkcs8", format: "pem" }).toString());
    await expect(key()).rejects.toThrow(/answered 401 .* stint auth github/);
    expect(await stint.client.call("GET /v1/code-hosts", {})).toEqual({
      codeHosts: [{ kind: "app", url: github.url, apiUrl: `${github.url}/api/v3`, appId: APP.appId }],
    });
  });
});
