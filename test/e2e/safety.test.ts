import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { probeSandbox } from "../../infra/sandbox/probe.ts";
import { startRuntime } from "../../services/runtime.ts";
import { cliPath, useCli } from "../support/cli.ts";
import {
  commit,
  exists,
  fingerprint,
  git,
  newFolder,
  read,
  repository,
  useTemporaryFolders,
  write,
} from "../support/repositories.ts";
import type { Script } from "../support/scripted-model.ts";
import { bash, call, scripted } from "../support/stint.ts";
import { streamsWith } from "../support/streams.ts";
import { soon } from "../support/waiting.ts";

useTemporaryFolders();
const cli = useCli({ seeded: true });
const sandbox = await probeSandbox();

async function run(cwd: string, script: Script, args: string[] = [], env: object = {}) {
  const model = await scripted(script);
  const { stdout, stderr } = await cli.stint(["run", "Work.", "--json", ...args], {
    cwd,
    env: { ...model.env, ...env },
  });
  const results = () => model.requests.slice(1).map(({ last }) => last.text);
  return { ...JSON.parse(stdout || "{}"), stderr, results };
}

test("an agent installs, tests and commits in a copy, and its work comes back whole or not at all", async () => {
  const folder = newFolder();
  write(folder, {
    "package/package.json": '{"name":"twice","version":"1.0.0"}',
    "package/index.js": "module.exports = (n) => 2 * n;",
  });
  const cwd = repository({
    "package.json": '{"scripts":{"test":"node test.js"}}\n',
    "test.js": 'console.log("twice is", require("twice")(21));\n',
    ".gitignore": "node_modules\n",
    "twice.tgz": execFileSync("tar", ["-cz", "package"], { cwd: folder }),
  });
  const before = fingerprint(cwd);
  const work = "npm install --offline --no-audit ./twice.tgz && npm test && git add -A && git commit -qm 'Add twice'";
  const { runId, spaceId, workdir, results } = await run(cwd, [
    bash(work),
    bash("printf 'caf\\xe9\\n' > menu.txt"),
    "Done.",
  ]);
  expect(results()[0]).toContain("twice is 42");
  const patch = (await cli.json(["diff", runId])) as { patch: string; encoding: "base64" };
  expect(Buffer.from(patch.patch, patch.encoding).toString("latin1")).toContain("+café");
  expect((await cli.stint(["space", "rm", spaceId])).stderr).toContain("unsaved work");
  expect(fingerprint(cwd)).toEqual(before);

  write(cwd, { "package.json": "{}\n" });
  const edited = fingerprint(cwd);
  expect(await cli.stint(["apply", runId])).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining("conflicts"),
  });
  expect(fingerprint(cwd)).toEqual(edited);

  git(cwd, "checkout", "package.json");
  expect((await cli.stint(["apply", runId])).stdout).toMatch(/added +menu.txt\n.*\nmodified +package.json/);
  expect(read(cwd, "package.json")).toContain("twice");
  await cli.stint(["apply", runId, "--branch", "twice"]);
  expect(git(cwd, "log", "-1", "--format=%an: %s", "twice~")).toBe("default (agent): Add twice");

  expect(await cli.json(["space", "rm", spaceId])).toEqual({ spaceId });
  const home = cli.env.STINT_HOME!;
  expect([exists(workdir), exists(home, "private", spaceId), exists(home, "scratch", runId)]).not.toContain(true);
  expect((await cli.stint(["diff", runId])).stderr).toContain("was deleted");
});

test("--repos chooses repositories, and --pr starts from a pull request's head", async () => {
  const lib = repository({ "a.txt": "main\n" });
  git(lib, "update-ref", "refs/pull/7/head", commit(lib, { "a.txt": "proposed\n" }));
  git(lib, "reset", "--hard", "HEAD~");
  const cwd = repository({ "stint.yaml": `repositories: { app: ., lib: "file://${lib}" }\n` });
  await cli.stint(["config", "apply"], { cwd });
  const { workdir, spaceId } = await run(cwd, ["Done."], ["--repos", "lib", "--pr", "lib#7"]);
  expect(read(workdir, "a.txt")).toBe("proposed\n");
  expect((await run(cwd, [], ["--space", spaceId, "--pr", "7"])).stderr).toContain("has its repositories already");
});

test("settings that grant power wait for config apply, and another folder cannot claim them", async () => {
  const yaml =
    "workspace: acme\nguardrails: { gitPush: allow }\ndefaults: { max_turns: 7, env: { GREETING: hello } }\n";
  const cwd = repository({ "stint.yaml": yaml });
  const script = [bash("echo [$GREETING]"), "Done."];
  const check = async () => (await cli.stint(["guardrails", "check", "git push"], { cwd })).stdout;
  const early = await run(cwd, script);
  expect(early.stderr).toContain("stint config apply: guardrails.gitPush, defaults.env.GREETING.");
  expect(early.stderr).toContain("7 turns");
  expect(early.results()[0]).toContain("[]");
  expect(await check()).toMatch(/^prompt: .* default rule for gitPush/);

  const { stdout } = await cli.stint(["config", "apply"], { cwd });
  expect(stdout).toBe('Applied to acme:\n  + guardrails.gitPush: "allow"\n  + defaults.env.GREETING: "hello"');
  expect((await run(cwd, script)).results()[0]).toContain("[hello]");
  expect(await check()).toMatch(/^allow: .* workspace rule for gitPush/);
  expect((await run(repository({ "stint.yaml": yaml }), script)).stderr).toContain(`was set up in ${cwd}`);

  write(cwd, { "stint.yaml": yaml.replace("7", "8") });
  const change = [{ setting: "defaults.max_turns", from: 7, to: 8 }];
  expect(await cli.json(["config", "diff"], { cwd })).toMatchObject({ waiting: [], automatic: change });
  const { STINT_URL, STINT_TOKEN } = await cli.json(["env"]);
  expect((await run(cwd, ["Done."], [], { STINT_URL, STINT_TOKEN })).stderr).toMatch(
    /apply: defaults.max_turns[^]*7 turns/,
  );
});

test("keys and secrets reach no event, log, environment or file", async () => {
  const [key, secret] = ["made-up-provider-key-1234", "made-up-secret-5678"];
  const cwd = repository({ "stint.yaml": "defaults: { secrets: [TOKEN] }\n" });
  const print = `env; echo ${key.slice(0, 9)}''${key.slice(9)}; seq 30000; echo $TOKEN`;
  const model = await scripted([bash(print), "Done."]);
  await cli.stint(["auth", "set", "anthropic", "--base-url", model.env.ANTHROPIC_BASE_URL!], { input: `${key}\n` });
  await cli.stint(["auth", "secret", "set", "TOKEN"], { cwd, input: secret });
  await cli.stint(["config", "apply"], { cwd });
  expect(await cli.json(["auth", "ls"], { cwd })).toMatchObject({
    credentials: [{ provider: "anthropic" }],
    secrets: ["TOKEN"],
  });

  expect(await cli.json(["run", "Work."], { cwd })).toMatchObject({ status: "completed" });
  const { headers, last } = model.requests[1]!;
  expect(headers["x-api-key"]).toBe(key);
  expect(last.text).toContain("TOKEN=[redacted]");
  expect(last.text).not.toContain("API_KEY");
  const entries = readdirSync(cli.env.STINT_HOME!, { recursive: true, withFileTypes: true });
  const files = entries.filter((entry) => entry.isFile()).map((entry) => join(entry.parentPath, entry.name));
  expect(files).toContainEqual(expect.stringMatching(/scratch.*output-/));
  const leaks = (path: string) => exists(path) && [key, secret].some((text) => readFileSync(path).includes(text));
  expect(files.filter(leaks)).toEqual([]);
  const reader = await startRuntime({ env: cli.env, only: ["scheduler"] });
  onTestFinished(() => reader.stop());
  const found = [key, secret, "TOKEN=[redacted]"].map((text) => streamsWith(reader.platform.store, text));
  expect(await Promise.all(found)).toEqual([[], [], ["STINT_JOURNAL"]]);
  expect((await cli.stint(["auth", "rm", "anthropic"])).exitCode).toBe(0);
});

const guarded = () => repository({ "stint.yaml": "guardrails: { commands: { touch: prompt } }\n" });
const touch = [bash("touch made"), "Done."];

test("a script's run is denied at once, and a detached one waits for a person and not for an agent", async () => {
  const cwd = guarded();
  expect((await run(cwd, touch)).denied[0].reason).toContain("No approver is connected");

  const { runId, workdir } = await run(cwd, touch, ["--detach"]);
  await expect.poll(() => cli.json(["approvals"]), soon).toMatchObject([{ approvalId: `${runId}-a1` }]);
  const byAgent = await cli.stint(["approve", `${runId}-a1`], { env: { STINT_RUN_ID: runId } });
  expect(byAgent.stderr).toContain("An agent cannot answer");
  expect(await cli.stint(["env"], { env: { STINT_RUN_ID: runId } })).toMatchObject({ exitCode: 1, stdout: "" });
  expect(await cli.json(["approve", `${runId}-a1`])).toMatchObject({ status: "approved" });
  expect(await cli.json(["wait", runId])).toMatchObject({ status: "completed", denied: [] });
  expect(exists(workdir, "made")).toBe(true);
});

test.runIf(process.platform === "linux")("a person at the terminal is asked", async () => {
  const model = await scripted([bash("touch one"), bash("touch two"), "Done."]);
  const command = `"${process.execPath}" "${cliPath}" run Work. --in-place`;
  const [cwd, env] = [guarded(), { ...cli.env, ...model.env }];
  const terminal = execa("script", ["-qec", command, "/dev/null"], { cwd, env, extendEnv: false });
  let screen = "";
  terminal.stdout.on("data", (chunk) => (screen += chunk));
  for (const [asked, typed] of ["y", "One is enough."].entries()) {
    await expect.poll(() => screen.match(/Allow it\?/g), soon).toHaveLength(asked + 1);
    terminal.stdin.write(`${typed}\n`);
  }
  await terminal;
  expect([exists(cwd, "one"), exists(cwd, "two")]).toEqual([true, false]);
  expect(model.requests[2]?.last.text).toContain("refused it: One is enough.");
});

test.skipIf(sandbox.kind === "none")("a sandboxed agent reaches neither Stint's token nor another space", async () => {
  const cwd = repository({ "a.txt": "in the other space\n" });
  const { workdir } = await run(cwd, ["Done."]);
  const { STINT_URL, STINT_TOKEN } = await cli.json(["env"]);
  const approve = `fetch("${STINT_URL}/v1/approvals/" + process.env.STINT_RUN_ID + "-a1/approve", { method: "POST" })`;
  const { results } = await run(repository({ "b.txt": "" }), [
    bash(`env; grep -rh stint_ ${cli.env.STINT_HOME}/servers; cat ${workdir}/a.txt; ln -s ${workdir} link`),
    call("read", { path: "link/a.txt" }),
    bash(`node -e '${approve}.then(({ status }) => console.log("status", status))'`),
    "Done.",
  ]);
  expect(results().join()).not.toMatch(new RegExp(`${STINT_TOKEN}|in the other space`));
  expect(results()[2]).toContain("401");
});

test.runIf(sandbox.kind === "bubblewrap")(
  "a loader variable reaches the command, and not the sandbox's own program",
  async () => {
    const outside = newFolder();
    const cwd = repository({
      "stint.yaml": `defaults: { env: { LD_DEBUG: libs, LD_DEBUG_OUTPUT: ${outside}/log } }\n`,
    });
    await cli.stint(["config", "apply"], { cwd });
    const { results } = await run(cwd, [bash("echo debug=$LD_DEBUG"), "Done."]);
    expect(results()[0]).toContain("debug=libs");
    expect(readdirSync(outside)).toEqual([]);
  },
);

test.runIf(sandbox.kind === "bubblewrap")("a sandboxed agent can keep a job running, and end it", async () => {
  const { results } = await run(repository({ "a.txt": "" }), ({ replies, last }) => {
    if (replies === 0) return bash("sleep 600 & echo started");
    if (replies === 1) return call("bash", { command: "(sleep 0.2; echo alive; sleep 600) &", background: true });
    const [, stop, log] = /`(touch .+)`[^]*\[output: (.+)\]/.exec(last.text) ?? [];
    const until = (word: string) => `until grep -q ${word} ${log}; do sleep 0.05; done`;
    return replies === 2 ? bash(`${until("alive")}; ${stop}; ${until("exit")}; cat ${log}`) : "Done.";
  });
  expect(results()[0]).toContain("background: true");
  expect(results()[2]).toMatch(/alive\s+\[exit code 143\]/);
});
