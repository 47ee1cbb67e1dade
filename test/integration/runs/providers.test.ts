import { expect, test } from "vitest";
import { hurryAwakeClocks } from "../../support/clock.ts";
import type { ScriptedReply } from "../../support/scripted-model.ts";
import { bash, call, scripted, useStint } from "../../support/stint.ts";

const stint = useStint();
const stop = (runId: string) => stint.client.call("POST /v1/runs/{runId}/stop", { params: { runId }, body: {} });
const typesOf = async (runId: string) => (await stint.events(runId)).map(({ type }) => type);

test.each<ScriptedReply>([{ status: 429 }, { fault: "overloaded" }, { ...bash("touch ran"), fault: "cut" }])(
  "%j is retried with the same request, and nothing of it runs",
  async (failure) => {
    const { report, model, items, runId } = await stint.run([failure, "Done."]);

    expect(report).toMatchObject({ status: "completed", turns: 1 });
    expect(model.requests[1]!.raw).toBe(model.requests[0]!.raw);
    expect(items).toContainEqual(expect.objectContaining({ type: "error", retryAt: expect.any(String) }));
    expect(await typesOf(runId)).not.toContain("tool.started");
  },
);

test("replies that break off count towards a cost limit, and a refused request costs nothing", async () => {
  const settings = { price: { input: 0, output: 1000 }, max_cost_cents: 1 };
  const broken = await stint.run([{ text: "word ".repeat(100), fault: "cut" }], { settings });
  const refused = await stint.run([{ status: 401 }], { settings });

  expect(broken.report).toMatchObject({ status: "budget_limit", turns: 0, usage: { estimated: true } });
  expect(broken.report.costCents).toBeGreaterThan(1);
  expect(broken.model.requests).toHaveLength(1);
  expect(refused.report.costCents).toBe(0);
});

test("a silent stream says how long it was silent and how much had come", async () => {
  const settings = { stream_idle_seconds: 0.2 };
  const { report, items } = await stint.run([{ text: "Hello", fault: "silence" }, "Done."], { settings });

  expect(report.answer).toBe("Done.");
  expect(items.find(({ type }) => type === "error")).toMatchObject({
    message: expect.stringMatching(/0\.2 s.* 5 char/),
  });
});

test("a Retry-After of a day gives a visible wait of half an hour, on no worker, that a stop ends", async () => {
  const { runId } = await stint.start([{ status: 503, headers: { "retry-after": "86400" } }]);
  await expect
    .poll(() => stint.show(runId).catch(() => {}))
    .toMatchObject({ liveness: "blocked", runs: [{ waitingFor: "backoff" }] });
  const { retryAt, requestedAt } = (await stint.show(runId)).runs[0]!;

  expect(Math.round((Date.parse(retryAt!) - Date.parse(requestedAt)) / 60_000)).toBe(30);
  await stop(runId);
  expect((await stint.wait(runId)).report.status).toBe("cancelled");
});

test("a bad key fails at once, and an endpoint that never answers after three tries", async () => {
  const refused = await stint.run([{ status: 401 }]);
  const silent = await stint.run([{ fault: "noHeaders" }], { settings: { first_token_seconds: 0.1 } });

  expect(refused.report).toMatchObject({ status: "error", liveness: "failed", errorFamily: "unknown" });
  expect(refused.model.requests).toHaveLength(1);
  expect(silent.report).toMatchObject({
    errorFamily: "transientUpstream",
    error: expect.stringContaining("tried 3 times"),
  });
});

test("with no usage reported and half the configured window, a run still fits, and its usage is marked", async () => {
  const script = (_: unknown, index: number) => ({
    ...(index < 30 ? bash(`seq -f "line %g of some ordinary prose about the build" ${index} 130`) : { text: "Done." }),
    usage: null,
  });
  const settings = { ctx_window: 32_000, tools: ["bash"] };
  const { report, model } = await stint.run(script, { settings }, { windowTokens: 16_000 });

  expect(report).toMatchObject({ status: "completed", usage: { estimated: true } });
  expect(model.rejected).toHaveLength(1);
  expect(model.requests.at(-1)!.body.max_tokens).toBeLessThanOrEqual(16_000 / 4);
});

test("on the wire, each request starts with the one before, except after a recorded pruning", async () => {
  const settings = { model: "openai/small", ctx_window: 16_000, tools: ["bash"] };
  const { model, runId } = await stint.run((_, index) => (index < 30 ? bash(`seq ${index} 700`) : "Done."), {
    settings,
  });

  const sent = model.requests.map(({ body }) => JSON.stringify([body.tools, body.messages]).slice(0, -2));
  const breaks = sent.filter((request, index) => index > 0 && !request.startsWith(sent[index - 1]!));
  const prunings = (await typesOf(runId)).filter((type) => type === "context.pruned");
  expect(breaks.length).toBeGreaterThan(0);
  expect(breaks).toHaveLength(prunings.length);
});

test("a loop is steered and shows as looping, and the run goes on", async () => {
  const { report, model, runId } = await stint.run([...Array(3).fill(call("find", { pattern: "*.md" })), "Done."]);

  expect(model.requests[3]!.last.text).toContain("You are in a loop");
  expect(await stint.events(runId)).toContainEqual(expect.objectContaining({ data: { liveness: "looping" } }));
  expect(report).toMatchObject({ status: "completed", liveness: "completed" });
});

test("the watchdog ends a silent model call, and leaves a quiet command inside its time-out alone", async () => {
  // A minute passes in every tenth of a second.
  hurryAwakeClocks(600);
  const script = [
    call("bash", { command: "sleep 4; echo built", timeout_seconds: 86_400 }),
    { fault: "keepAlive" } as const,
  ];
  const { report, model, runId } = await stint.run(script, { settings: { silence_minutes: 30 } });

  expect(model.requests[1]!.last.text).toContain("built");
  expect(report).toMatchObject({ status: "error", errorFamily: "silentRun", liveness: "failed" });
  expect(await stint.events(runId)).toContainEqual(expect.objectContaining({ data: { liveness: "stalled" } }));
});

test("an agent with a key of its own and no model gets the default model of that key's provider", async () => {
  const own = await scripted(["Done."]);
  await stint.platform.credentials.secrets.put("own-access", "TEAM_KEY", "made-up-team-key");
  const defaults = { model_access: { anthropic: { secret: "TEAM_KEY", base_url: own.url } } };
  const { report } = await stint.run([], { workspace: "own-access", workspaceSettings: { defaults }, credentials: {} });

  expect(report.runs).toMatchObject([{ status: "completed", credentialSource: "adapter" }]);
});
