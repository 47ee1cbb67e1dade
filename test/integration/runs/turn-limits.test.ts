import { expect, test } from "vitest";
import { bash, neverStops, useStint } from "../../support/stint.ts";

const stint = useStint();

test("a model that never stops gets three runs, nine turns and one finale", async () => {
  const { runId, workspace, report, model } = await stint.run(neverStops, {
    settings: { max_turns: 3, turn_limit_restarts: 2 },
  });

  expect(report).toMatchObject({
    status: "turn_limit",
    turns: 9,
    restarts: 2,
    answer: "Interim summary.",
    liveness: "blocked",
  });
  expect(report.runs.map((run) => [run.runId, run.own.turns, run.restartAttempt])).toEqual([
    [runId, 3, 0],
    [`${runId}-r1`, 3, 1],
    [`${runId}-r2`, 3, 2],
  ]);
  expect(model.requests.map((request) => request.toolChoice)).toEqual([...Array(9).fill("auto"), "none"]);
  expect(report.costCents).toBeCloseTo(report.runs.reduce((sum, run) => sum + run.own.costCents!, 0));

  const ofType = async (type: string) =>
    (await stint.published(workspace)).filter((event) => event.type === type).map(({ data }) => data);
  await expect
    .poll(() => ofType("MessageReceived"))
    .toMatchObject([{ author: { kind: "person" } }, { closes: { runId, status: "turn_limit" } }]);
  expect(await ofType("run.restarted")).toEqual([
    { runId, attempt: 1, childRunId: `${runId}-r1`, restartsLeft: 1 },
    { runId: `${runId}-r1`, attempt: 2, childRunId: `${runId}-r2`, restartsLeft: 0 },
  ]);
  expect(await ofType("AgentRunCompleted")).toMatchObject([
    {
      runId: `${runId}-r2`,
      rootRunId: runId,
      relation: "continuation",
      settlesWork: false,
      own: { turns: 3 },
      total: { turns: 3 },
    },
    {
      runId: `${runId}-r1`,
      rootRunId: runId,
      relation: "continuation",
      settlesWork: false,
      own: { turns: 3 },
      total: { turns: 6 },
    },
    { runId, rootRunId: runId, relation: "root", settlesWork: true, own: { turns: 3 }, total: { turns: 9 } },
  ]);
});

test("a continuation gets the task again and the parent's tail, and its answer becomes the parent's", async () => {
  const script = [
    bash("echo oldest; seq 3000"),
    bash("seq 3000"),
    bash("seq 4000"),
    bash("seq 5000; echo 🙂newest"),
    "All done.",
  ];
  const { report, model } = await stint.run(script, {
    prompt: "Count.",
    settings: { max_turns: 4, turn_limit_restarts: 1 },
  });

  expect(report).toMatchObject({ status: "completed", answer: "All done.", turns: 5, restarts: 1 });
  const { system, messages } = model.requests[4]!;
  expect(messages).toMatchObject([{ role: "user", text: "[Auto-continuation 1]\n\nCount." }]);
  const tail = /<prior_tail>\n(.*)\n<\/prior_tail>/s.exec(system)![1]!;
  expect(Buffer.byteLength(tail)).toBeLessThanOrEqual(4096);
  expect(tail).toContain("🙂newest");
  expect(tail).not.toContain("oldest");
});

test("going on by hand in the same space starts with the same tail", async () => {
  const first = await stint.run([bash("echo marker"), "So far."], { settings: { max_turns: 1 } });
  const { workspace, spaceId } = first;
  const second = await stint.run(["Finished."], { workspace, spaceId, prompt: "continue" });

  expect(second.started.outcome).toBe("started");
  expect(second.report.workdir).toBe(first.report.workdir);
  expect(second.model.requests[0]!.system).toMatch(/<prior_tail>.*marker.*So far\..*<\/prior_tail>/s);
});

test("a tool that is requested in the finale is not run", async () => {
  const { runId, report } = await stint.run([bash("true"), { text: "Summary.", ...bash("echo late") }], {
    settings: { max_turns: 1 },
  });

  expect(report).toMatchObject({ status: "turn_limit", turns: 1, answer: "Summary." });
  const events = await stint.events(runId);
  expect(events.filter(({ type }) => type === "tool.started")).toHaveLength(1);
  expect(events.at(-2)).toMatchObject({ type: "tool.completed", data: { output: expect.stringContaining("not run") } });
});

test("the soft budget and the warning are each given once, at their turn", async () => {
  const { model } = await stint.run(neverStops, { settings: { max_turns: 11, soft_turn_budget: 2 } });

  const lastWords = model.requests.map(({ messages }) => messages.at(-1)!);
  const advice = lastWords.flatMap((message, turns) =>
    turns > 0 && message.role === "user" ? [[turns, message.text]] : [],
  );
  expect(advice).toEqual([
    [2, expect.stringContaining("Wrap up")],
    [6, expect.stringContaining("5 turns left")],
    [11, expect.stringContaining("interim summary")],
  ]);
});

const price = { input: 10_000, output: 0 };
const centATurn = { ...bash("true"), usage: { inputTokens: 1, outputTokens: 99 } };

test.each([
  { limit: { max_tokens: 200 }, status: "token_limit", calls: 2, restarts: 0 },
  { limit: { max_cost_cents: 2 }, status: "budget_limit", calls: 2, restarts: 0 },
  { limit: { max_chain_cost_cents: 3 }, status: "budget_limit", calls: 3, restarts: 1 },
  { limit: { max_cost_cents: 3.5 }, status: "turn_limit", calls: 5, restarts: 1 },
])("$limit gives $status after $calls model calls", async ({ limit, status, calls, restarts }) => {
  const { report, model } = await stint.run([centATurn], {
    settings: { ...limit, price, max_turns: 2, turn_limit_restarts: 1 },
  });

  expect(report).toMatchObject({ status, restarts, costCents: calls });
  expect(model.requests).toHaveLength(calls);
});

test.each([
  { step: "a command", reply: bash("sleep 60") },
  { step: "a model call", reply: () => new Promise<never>(() => {}) },
  { step: "a back-off", reply: { status: 429, headers: { "retry-after": "600" } } },
])("the time limit ends a run during $step, and no continuation follows", async ({ reply }) => {
  const script = typeof reply === "function" ? reply : [reply];
  const { report } = await stint.run(script, { settings: { max_seconds: 0.5, max_turns: 1, turn_limit_restarts: 1 } });

  expect(report).toMatchObject({ status: "time_limit", errorFamily: "budgetExceeded", restarts: 0 });
});

test("a model with no price costs unknown, and a cost cap on it is refused", async () => {
  const model = "openai/home-made";
  expect((await stint.run(["Hi."], { settings: { model } })).report).toMatchObject({
    status: "completed",
    costCents: null,
  });
  await expect(stint.start(["Hi."], { settings: { model, max_chain_cost_cents: 5 } })).rejects.toMatchObject({
    code: "cost_cap_without_price",
  });
});

test("a reply that was cut at the output limit is completed", async () => {
  const { report } = await stint.run([{ text: "First half, ", truncated: true }, "second half."]);
  expect(report).toMatchObject({ status: "completed", answer: "First half, second half." });
});
