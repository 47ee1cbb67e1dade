import { expect, test } from "vitest";
import { ownerToken, registeredApis } from "../../../infra/local/api-registry.ts";
import { newId } from "../../../infra/new-id.ts";
import { spaceEntity } from "../../../machines/space/space.ts";
import type { StartRun } from "../../../schemas/api/runs.ts";
import { callerCredentials } from "../../../schemas/provider-variables.ts";
import type { AgentLayer } from "../../../schemas/settings/agent.ts";
import { StintClient } from "../../../services/edges/client/client.ts";
import { startRuntime } from "../../../services/runtime.ts";
import { costing, type Script, taskOf } from "../../support/scripted-model.ts";
import { bash, call, gate, scripted, useStint } from "../../support/stint.ts";
import { expectKeysForgotten } from "./support.ts";

const stint = useStint();

/** One input token costs one cent. */
const price = { input: 10_000, output: 0 };
const free = { input: 0, output: 0 };
const complete = call("complete_goal", { summary: "All green." });

async function startGoal(prompt: string, script: Script, defaults: AgentLayer = {}, request: Partial<StartRun> = {}) {
  const model = await scripted(script);
  const workspace = newId("ws");
  await stint.configure(workspace, { defaults: { price, ...defaults } });
  const body = {
    workspace,
    prompt,
    folder: stint.newFolder(),
    inPlace: true,
    credentials: callerCredentials(model.env),
  };
  const started = await stint.client.call("POST /v1/runs", { body: { ...body, ...request } });
  if (started.outcome !== "goal") throw new Error("No goal was started.");
  const params = { goalId: started.goalId };
  const show = () => stint.client.call("GET /v1/goals/{goalId}", { params });
  return {
    ...started,
    workspace,
    model,
    show,
    send: (verb: "pause" | "resume" | "cancel") => stint.client.call(`POST /v1/goals/{goalId}/${verb}`, { params }),
    ended: async () => {
      for await (const _progress of stint.client.stream("GET /v1/goals/{goalId}/stream", { params }));
      return show();
    },
  };
}

test("a goal runs segment after segment until complete_goal, and a segment is steered to wrap up at 80%", async () => {
  const script: Script = (request, index) => {
    if (taskOf(request).includes("[Segment 2]"))
      return { ...costing(1), ...(request.replies === 0 ? complete : { text: "Bye." }) };
    return { ...costing(100), ...bash(`echo ${index}`) };
  };
  const { ended, model, workspace, runId } = await startGoal("/goal Make the tests pass.", script, { tools: ["bash"] });

  expect(await ended()).toMatchObject({
    status: "completed",
    summary: "All green.",
    budgetCents: 5000,
    spentCents: 502,
    segments: [{ runId, status: "budget_limit", costCents: 500 }, { status: "completed" }],
  });
  const steered = model.requests.map(({ last }) => last.text.includes("has used most of its budget"));
  expect(steered).toEqual([false, false, false, false, true, false, false]);
  await expectKeysForgotten(stint, workspace);
});

test("a goal survives a restart of everything, and overshoots by no more than the calls in flight", async () => {
  const midway = gate();
  const script: Script = async (request, index) => {
    if (index === 7) {
      midway.open();
      await gate().opened;
    }
    if (taskOf(request) === "Help.") return { ...costing(70), text: "Helped." };
    return { ...costing(70), ...(request.replies === 0 ? call("task", { prompt: "Help." }) : { text: "More to do." }) };
  };
  const { ended, model } = await startGoal("/goal --budget $10 Never done.", script);
  await midway.opened;

  await stint.runtime.stop();
  await stint.nats.kill();
  await stint.nats.restart();
  stint.runtime = await startRuntime({
    env: stint.env,
    except: ["projector"],
    api: { port: 0 },
    worker: { drainMs: 0 },
  });
  const { home } = stint.platform;
  stint.client = new StintClient({ url: registeredApis(home)[0]!.url, token: ownerToken(home) });

  // Fifteen calls of 70 cents are the fewest that reach 1,000. One more was cut by the restart, and never answered.
  expect(await ended()).toMatchObject({ status: "exhausted", spentCents: 1050, segmentCount: 5 });
  expect(model.requests).toHaveLength(16);
});

test("a loop ends with its last segment, and three fruitless segments in a row fail a goal", async () => {
  const loop = await startGoal("/loop --max 2 Look at the queue.", ["Empty."]);
  const goal = await startGoal(
    "/goal Mend it.",
    [{ status: 401 }, "Some progress.", { status: 401 }, { text: "" }, { status: 401 }],
    { price: free },
  );

  expect(await loop.ended()).toMatchObject({ status: "completed", segmentCount: 2, summary: "Empty." });
  expect(await goal.ended()).toMatchObject({ status: "failed", segmentCount: 5 });
});

test("on a model with no price a goal needs --max, and ends there", async () => {
  const unpriced = { price: undefined, model: "openai/unheard-of", ctx_window: 100_000 };
  await expect(startGoal("/goal Mend it.", [], unpriced)).rejects.toMatchObject({ code: "goal_without_price" });

  const { ended } = await startGoal("/goal --max 2 Mend it.", ["Not yet."], unpriced);
  expect(await ended()).toMatchObject({ status: "exhausted", segmentCount: 2, spentCents: null });
});

test("pausing holds the segment at work, a stopped segment pauses the goal, and cancelling ends both", async () => {
  const held = gate();
  const script: Script = async (_request, index) =>
    index === 0 ? held.opened.then(() => bash("true")) : bash("sleep 60");
  const { send, show, ended, model, runId } = await startGoal("/goal Mend it.", script, { price: free });
  await expect.poll(() => model.requests).toHaveLength(1);

  await send("pause");
  await expect.poll(async () => (await stint.events(runId)).map(({ type }) => type)).toContain("run.pause_requested");
  held.open();
  await expect.poll(async () => (await stint.show(runId)).runs[0]!.waitingFor).toBe("pause");
  await send("resume");
  await expect.poll(() => model.requests).toHaveLength(2);

  await stint.client.call("POST /v1/runs/{runId}/stop", { params: { runId }, body: {} });
  await expect.poll(show).toMatchObject({ status: "paused", segments: [{ status: "cancelled" }] });
  await send("resume");
  await expect.poll(() => model.requests).toHaveLength(3);

  await send("cancel");
  expect(await ended()).toMatchObject({ status: "cancelled", segments: [{}, { status: "cancelled" }] });
  await expect(send("resume")).rejects.toMatchObject({ code: "goal_ended" });
});

test.each([
  ["continuation", bash("true"), "-r1"],
  ["subagent", call("task", { prompt: "Help." }), "-s1"],
])("a %s that outlives a stopped segment is paused with the goal, and charged to it", async (_kind, first, suffix) => {
  const held = gate();
  const script: Script = async (_request, index) => {
    if (index === 1) await held.opened;
    return { ...costing(10), ...([first, bash("true")][index] ?? { text: "Done." }) };
  };
  const limits = suffix === "-r1" ? { max_turns: 1, turn_limit_restarts: 2 } : {};
  const { send, show, model, runId } = await startGoal("/goal Mend it.", script, limits);
  await expect.poll(() => model.requests).toHaveLength(2);
  await stint.client.call("POST /v1/runs/{runId}/stop", { params: { runId }, body: { only: true } });
  await expect.poll(() => stint.show(runId)).toMatchObject({ status: "cancelled" });

  await send("pause");
  await expect.poll(async () => JSON.stringify(await stint.events(runId + suffix))).toContain("run.pause_requested");
  await send("resume");
  held.open();

  const segments = [{ status: "cancelled", costCents: 30 }];
  await expect.poll(show).toMatchObject({ status: "paused", spentCents: 30, segments });
});

test("a segment that passes the agent's monthly cap holds the next one", async () => {
  const { show, send, ended, model, workspace } = await startGoal(
    "/goal Mend it.",
    [{ ...costing(20), text: "Not yet." }],
    {
      monthly_budget_cents: 10,
    },
  );

  await expect.poll(async () => (await stint.published(workspace)).map(({ type }) => type)).toContain("run.held");
  expect(await show()).toMatchObject({ status: "active", segmentCount: 2 });
  await send("cancel");
  await ended();
  expect(model.requests).toHaveLength(1);
});

test("a segment starts no work that its goal's budget would not count", async () => {
  const workspace = newId("ws");
  await stint.configure(workspace, { defaults: { price: free }, agents: { lead: {}, helper: {} } });
  const script = [
    call("post_message", { text: "@helper take over." }),
    call("create_ticket", { title: "The rest", assignee: "helper" }),
    complete,
    "Over to @helper.",
  ];
  const { ended, model, spaceId } = await startGoal("/goal Mend it.", script, {}, { workspace, agent: "lead" });
  await ended();

  await expect.poll(async () => JSON.stringify(await stint.published(workspace))).toContain('"closes"');
  expect((await stint.platform.entities.load(spaceEntity, spaceId)).hops).toBe(0);
  expect(model.requests.map(({ system }) => system.includes("You are lead"))).toEqual([true, true, true, true]);
  expect(model.requests[2]!.last).toMatchObject({ isError: true, text: expect.stringContaining("assigns no tickets") });
});

test("a space's checker reviews each segment out of the goal's budget", async () => {
  const workspace = newId("ws");
  await stint.configure(workspace, { defaults: { price }, agents: { lead: {}, critic: {} } });
  const { spaceId } = await stint.client.call("POST /v1/spaces", {
    body: { workspace, checker: "critic", folder: stint.newFolder(), inPlace: true },
  });
  const review = call("post_review", { verdict: "approve", summary: "Fine.", findings: [] });
  const script: Script = ({ system, replies }) => ({
    ...costing(10),
    ...(system.includes("You are critic") && replies === 0 ? review : { text: "So far, so good." }),
  });
  const request = { workspace, spaceId, agent: "lead", folder: undefined, inPlace: undefined };
  const { ended, model } = await startGoal("/goal --budget 50 Mend it.", script, {}, request);

  const checked = { checkRunId: expect.any(String) };
  expect(await ended()).toMatchObject({ status: "exhausted", spentCents: 50, segments: [checked, checked] });
  expect(model.requests.map(({ system }) => system.includes("You are critic"))).toEqual([
    false,
    true,
    true,
    false,
    true,
  ]);
  expect(model.requests[1]!.raw).not.toContain('"name":"complete_goal"');
});
