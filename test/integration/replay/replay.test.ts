import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import type { EventFilter, ForkRun } from "../../../schemas/api/replay.ts";
import { callerCredentials } from "../../../schemas/provider-variables.ts";
import { cliPath } from "../../support/cli.ts";
import { commit, exists, fingerprint, git, read, repository, useTemporaryFolders } from "../../support/repositories.ts";
import type { Script } from "../../support/scripted-model.ts";
import { bash, call, neverStops, scripted, startedRun, useStint } from "../../support/stint.ts";

useTemporaryFolders();
const stint = useStint();

const PNG = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==",
  "base64",
);
const put = (path: string, content: string) => call("write", { path, content });
const inCopy = (files = {}) => ({ folder: repository({ "a.txt": "0\n", ...files }), inPlace: false });

const timelineOf = (runId: string, query: { from?: number; to?: number } = {}) =>
  stint.client.call("GET /v1/runs/{runId}/timeline", { params: { runId }, query });
const turnOf = (runId: string, turn: number) =>
  stint.client.call("GET /v1/runs/{runId}/turns/{turn}", { params: { runId, turn } });
const requestOf = (runId: string, turn: number) =>
  stint.client.call("GET /v1/runs/{runId}/turns/{turn}/request", { params: { runId, turn } });
const verify = (runId: string) => stint.client.call("GET /v1/runs/{runId}/verification", { params: { runId } });

async function fork(runId: string, wish: ForkRun, script: Script = ["Forked."]) {
  const model = await scripted(script);
  const body = { ...wish, credentials: callerCredentials(model.env) };
  const { run, outcome } = startedRun(
    await stint.client.call("POST /v1/runs/{runId}/forks", { params: { runId }, body }),
  );
  return { model, outcome, ...(await stint.wait(run.runId)).report };
}

/** With `offline`, any attempt to reach a server fails. */
function cli(args: string[], cwd: string, offline = false) {
  const { url, token } = stint.client.endpoint;
  const env = { STINT_URL: offline ? "none" : url, STINT_TOKEN: token };
  return execa(process.execPath, [cliPath, ...args], { cwd, env, extendEnv: false, reject: false });
}

test("turns count across the chain, and each decision comes with its reason", async () => {
  const script = [bash("git push"), bash("true"), bash("true"), "Done."];
  const defaults = { max_turns: 2, turn_limit_restarts: 1, guardrails: { gitPush: "deny" } } as const;
  const { runId, report } = await stint.run(script, { workspaceSettings: { defaults } });

  const firstPage = await timelineOf(runId, { to: 2 });
  const timeline = await timelineOf(runId);
  expect(firstPage).toMatchObject({ hasMore: true, turns: timeline.turns.slice(0, 2) });
  expect(timeline).toMatchObject({
    state: "ended",
    liveness: "completed",
    spend: { turns: 4, usage: report.usage },
    closing: [{ kind: "ended", reason: "completed" }],
    turns: [
      {
        turn: 1,
        tools: ["bash"],
        failedTools: 1,
        after: [{ kind: "denied", reason: expect.stringContaining("push") }],
      },
      { turn: 2, liveness: "productive", states: ["thinking", "acting", "restarted"], after: [{ kind: "restarted" }] },
      { turn: 3, runId: `${runId}-r1` },
      { turn: 4, states: ["thinking", "answered"] },
    ],
  });
  expect(timeline.turns.reduce((sum, { costCents }) => sum + costCents!, 0)).toBeCloseTo(report.costCents!, 4);
  expect((await timelineOf(`${runId}-r1`, { from: 4 })).turns).toEqual(timeline.turns.slice(3));
  await expect(turnOf(runId, 5)).rejects.toThrow("no turn 5. Choose one from 1 to 4.");
});

test("a request that was refused can be read, though it never became a reply", async () => {
  const { runId, model } = await stint.run([bash("echo one"), { status: 401 }]);

  expect((await timelineOf(runId)).turns[1]).toMatchObject({ outcome: "unanswered", before: [{ kind: "failed" }] });
  expect((await requestOf(runId, 2)).messages.at(-1)).toMatchObject({ output: model.requests[1]!.last.text });
  expect(await verify(runId)).toEqual({ verified: 2, difference: null });
});

test("a timeline that was read while the run went on ends up like one that is read afterwards", async () => {
  const runId = "watched";
  const script: Script = async (_request, index) => {
    if (index % 7 === 0) await timelineOf(runId);
    return index < 110 ? call("read", { path: `p${index}` }) : "Done.";
  };
  const { folder, model } = await stint.run(script, { runId, settings: { max_turns: 60, turn_limit_restarts: 1 } });
  await cli(["export", runId], folder!);

  const { stdout } = await cli(["replay", `${runId}.stint.jsonl`, "--json"], folder!, true);
  expect(await timelineOf(runId)).toEqual({ ...JSON.parse(stdout), hasMore: false });
  for (const turn of [99, 100, 101])
    expect((await requestOf(runId, turn)).messages).toHaveLength(model.requests[turn - 1]!.messages.length);
});

test("a request stays as it was sent after AGENTS.md and the settings have changed", async () => {
  const folder = repository({ "AGENTS.md": "Use tabs." });
  const { runId, model, workspace } = await stint.run(["Done."], { folder });
  commit(folder, { "AGENTS.md": "Use spaces." });
  await stint.configure(workspace, { defaults: { tools: ["read"] } });

  const request = JSON.parse((await cli(["replay", runId, "--turn", "1", "--request"], folder)).stdout);
  expect(request.system).toContain("Use tabs.");
  expect(request.system).toBe(model.requests[0]!.system);
  expect(request.tools.map(({ name }: { name: string }) => name)).toEqual(model.requests[0]!.tools);
});

test("a turn shows its own file changes, and a fork starts from them and leaves the original alone", async () => {
  const script = [
    put("a.txt", "1\n"),
    bash("pwd; echo b > b.txt; git add -A; git commit -qm Second"),
    call("read", { path: "a.txt" }),
    bash("echo 4 > a.txt; mv b.txt c.txt; git add -A; git commit -qm Fourth"),
    "Done.",
  ];
  const { runId, report, model } = await stint.run(script, inCopy());
  const workdir = report.workdir!;
  expect(await turnOf(runId, 1)).toMatchObject({
    results: [{ name: "write" }],
    changes: { files: [{ path: "a.txt", status: "modified" }], patch: expect.stringContaining("-0\n+1\n") },
  });
  expect((await turnOf(runId, 3)).changes).toMatchObject({ files: [] });
  expect((await cli(["show", runId, "--turn", "2"], workdir)).stdout).toMatch(/> bash.*added +b\.txt.*\+b/s);
  const before = { files: fingerprint(workdir), events: await stint.events(runId) };
  expect(before.events.filter(({ type }) => type === "files.checkpointed")).toHaveLength(4);

  const forked = await fork(runId, { turn: 2, prompt: "Try it otherwise." }, [put("d.txt", "d"), "Forked."]);
  const there = forked.workdir!;
  expect(forked).toMatchObject({ status: "completed", turns: 2, runs: [{ forkOf: { runId, turn: 2 } }] });
  expect([read(there, "a.txt"), read(there, "b.txt"), exists(there, "c.txt")]).toEqual(["1\n", "b\n", false]);
  expect(git(there, "log", "--format=%s")).toBe("Second\nStart");
  expect(git(there, "status", "--short")).toBe("?? d.txt");
  const { system, messages } = JSON.parse(JSON.stringify(model.requests[2]).replaceAll(workdir, there));
  expect(forked.model.requests[0]).toMatchObject({ system, messages: [...messages, { text: "Try it otherwise." }] });
  expect({ files: fingerprint(workdir), events: await stint.events(runId) }).toEqual(before);
  expect(await verify(forked.runId)).toEqual({ verified: 2, difference: null });

  const again = await fork(forked.runId, { turn: 0 });
  expect(again.model.requests[0]!.last.text).toBe("Try it otherwise.");
  expect(exists(again.workdir!, "d.txt")).toBe(false);
});

test("a fork of a continuation's turn can use another model, and is started once for one id", async () => {
  const script: Script = (_request, index) => ({
    thinking: "Hm.",
    ...(index < 3 ? put("a.txt", `${index}`) : { text: "Done." }),
  });
  const settings = { max_turns: 2, turn_limit_restarts: 1, price: { input: 1, output: 1 } };
  const { runId } = await stint.run(script, { ...inCopy(), settings });

  const wish = { turn: 3, model: "openai/local", runId: "other-model" };
  const forked = await fork(runId, wish);
  expect(forked).toMatchObject({ status: "completed", costCents: null });
  expect(read(forked.workdir!, "a.txt")).toBe("2");
  expect(forked.model.requests[0]).toMatchObject({ wire: "chat", system: expect.stringContaining("<prior_tail>") });
  expect(forked.model.requests[0]!.raw).not.toContain("Hm.");
  expect(await fork(runId, wish)).toMatchObject({ outcome: "existed", model: { requests: [] } });
});

test("fork says why it cannot", async () => {
  const inPlace = await stint.run(neverStops, { settings: { max_turns: 1 } });
  await expect(fork(inPlace.runId, { turn: 1 })).rejects.toThrow("ran with --in-place, so it has no checkpoints");
  const { runId } = await stint.run(["Done."], inCopy());
  await expect(fork(runId, { turn: 1 })).rejects.toThrow("Give the fork a prompt.");
  await expect(fork(runId, { turn: 2 })).rejects.toThrow("no turn 2");
});

test("an export holds subagents and images, and replays with no server", async () => {
  const script: Script = ({ messages, replies }) => {
    if (replies > 0) return "Seen.";
    return messages[0]!.text === "Look." ? call("read", { path: "shot.png" }) : call("task", { prompt: "Look." });
  };
  const { runId } = await stint.run(script, inCopy({ "shot.png": PNG }));
  const [subagent, cwd] = [`${runId}-s1`, stint.newFolder()];

  const { path, runs } = JSON.parse((await cli(["export", runId, "--json"], cwd)).stdout);
  expect({ path, runs }).toEqual({ path: join(cwd, `${runId}.stint.jsonl`), runs: [runId, subagent] });
  expect(statSync(path).mode & 0o777).toBe(0o600);
  expect(readFileSync(path, "utf8")).toContain(PNG.toString("base64"));
  const { stdout } = await cli(["replay", path, "--run", subagent, "--turn", "2", "--request"], cwd, true);
  expect(JSON.parse(stdout)).toEqual(await requestOf(subagent, 2));

  const { url, token } = stint.client.endpoint;
  const digest = (await turnOf(subagent, 1)).results[0]!.attachments![0]!.blob.split("/")[1];
  const get = (id: string) =>
    fetch(`${url}/v1/runs/${id}/attachments/${digest}`, { headers: { authorization: `Bearer ${token}` } });
  const image = await get(subagent);
  expect([image.headers.get("content-type"), Buffer.from(await image.arrayBuffer())]).toEqual(["image/png", PNG]);
  expect((await get(runId)).status).toBe(404);
});

test("the public stream is read by type, from a sequence or a time, and followed", async () => {
  const { workspace, runId: first } = await stint.run(["Done."]);
  const events = (query: Partial<EventFilter>) =>
    stint.client.stream("GET /v1/events", { query: { workspace, ...query } });
  const all = (query: Partial<EventFilter>) => Array.fromAsync(events(query));
  const followed = events({ type: "AgentRunCompleted", follow: true });
  const ending = (await followed.next()).value!;
  expect(ending).toMatchObject({ type: "AgentRunCompleted", subject: first });
  const { runId: second, report } = await stint.run(["Done."], { workspace });
  expect((await followed.next()).value).toMatchObject({ subject: second });
  await followed.return(undefined);

  const type = "run.started,AgentRunCompleted";
  const ofSecond = [{ type: "run.started", subject: second }, { subject: second }];
  expect(await all({ type })).toHaveLength(4);
  expect(await all({ type, afterSeq: ending.seq })).toMatchObject(ofSecond);
  expect(await all({ type, since: report.runs[0]!.requestedAt })).toMatchObject(ofSecond);
  expect(await all({ since: "2999-01-01T00:00:00Z" })).toEqual([]);
  await expect(all({ type: "RunDone" })).rejects.toThrow('publishes no event "RunDone"');
});

test("a machine's graph names the states that timelines do", async () => {
  const { states, transitions } = await stint.client.call("GET /v1/machines/{name}", { params: { name: "run" } });
  const [from, to] = ["thinking", "acting"].map((name) => states.find((state) => state.name === name)!.id);
  expect(transitions).toContainEqual({ from, to, events: ["model.replied"] });
});
