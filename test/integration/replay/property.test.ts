import * as fc from "fast-check";
import { expect } from "vitest";
import { createModel } from "../../../infra/models/model.ts";
import { RunSettings } from "../../../schemas/settings/agent.ts";
import { write } from "../../support/repositories.ts";
import { type ScriptedReply, startScriptedModel } from "../../support/scripted-model.ts";
import { gate, type TestStint } from "../../support/stint.ts";
import { cutOff, type Lab, test, type TestRun } from "../delivery/support.ts";

const FILES = { small: "é😀\n", medium: "some words here\n".repeat(100), large: "many more words\n".repeat(400) };

const call = fc.oneof(
  fc.constantFrom(...Object.keys(FILES), "missing").map((path) => ({ name: "read", input: { path } })),
  fc.constantFrom(...Object.keys(FILES)).map((path) => ({ name: "read", input: { path } })),
  fc.string({ unit: "grapheme", minLength: 1 }).map((summary) => ({ name: "ctx_commit", input: { summary } })),
  fc.constant({ name: "read", rawArguments: '{"path": "cut' }),
);

const scenario = fc.record({
  model: fc.constantFrom("anthropic/claude-sonnet-4-5", "openai/local"),
  max_turns: fc.integer({ min: 4, max: 12 }),
  turn_limit_restarts: fc.integer({ min: 0, max: 2 }),
  context_budget: fc.constantFrom(0, 2500, 3500),
  keep_results: fc.integer({ min: 0, max: 3 }),
  crashAt: fc.integer({ min: 0, max: 7 }),
  steps: fc.array(
    fc.record({
      calls: fc.array(call, { minLength: 1, maxLength: 3 }),
      thinking: fc.option(fc.lorem(), { nil: undefined }),
      words: fc.constantFrom(0, 0, 400),
      meanwhile: fc.constantFrom("", "", "", "", "", "Mind the tests.", "Mind the docs.", "/compact"),
      isOverloaded: fc.integer({ min: 0, max: 24 }).map((roll) => roll === 7),
    }),
    { minLength: 10, maxLength: 18 },
  ),
});
type Scenario = typeof scenario extends fc.Arbitrary<infer Value> ? Value : never;

/** Each reply starts with the index of its request. One request is never answered, as its worker is to crash. */
async function play(lab: Lab, stint: TestStint, { steps, crashAt, ...limits }: Scenario) {
  const [known, crashDue] = [gate(), gate()];
  const folder = stint.newFolder();
  write(folder, FILES);
  const settings = { ...limits, ctx_window: 32_000, tools: ["read", "ctx_commit"] };
  const run: TestRun & { model: Awaited<ReturnType<typeof startScriptedModel>> } = await lab.start(
    stint,
    async ({ tools, toolChoice }, index): Promise<ScriptedReply> => {
      await known.opened;
      if (index === crashAt) return (crashDue.open(), { fault: "silence" });
      const step = steps[index];
      if (!step || tools.length === 0 || toolChoice === "none") return { text: `${index} So far, so good.` };
      if (step.meanwhile) await run.steer(step.meanwhile);
      if (step.isOverloaded) return { status: 529 };
      return { text: `${index}${" word".repeat(step.words)}`, thinking: step.thinking, calls: step.calls };
    },
    { folder, settings },
  );
  known.open();
  const isReady = Promise.race([crashDue.opened, run.ending()]);
  return { run, isReady, settings: RunSettings.parse(settings) };
}

test("every replayed request is the one that the server got, through pruning, steering, crashes and continuations", async ({
  lab,
}) => {
  const stint = await lab.stint({ except: ["worker"] });
  const doomed = await lab.add(stint, "worker");
  const scenarios = await fc.sample(scenario, { seed: 9, numRuns: 12 });
  const plays = await Promise.all(scenarios.map((each) => play(lab, stint, each)));
  await Promise.all(plays.map(({ isReady }) => isReady));
  await cutOff(doomed);
  await lab.add(stint, "worker");

  const echo = await startScriptedModel(["Heard."]);
  lab.afterwards(() => echo.close());
  const decided = new Set<string>();
  let compared = 0;
  for (const { run, settings } of plays) {
    const { runId } = run;
    const report = await run.ending();
    const { turns, spend } = await stint.client.call("GET /v1/runs/{runId}/timeline", { params: { runId }, query: {} });
    expect(spend).toMatchObject({ turns: report.turns, usage: report.usage });

    const baseUrl = settings.model.startsWith("openai/") ? echo.env.OPENAI_BASE_URL : echo.url;
    const credential = { type: "apiKey", source: "caller", baseUrl, secret: async () => "made-up" } as const;
    const model = await createModel({ settings, credential, readBlob: (name) => stint.platform.blobs.get(name) });
    for (const { turn, before, after, outcome } of turns) {
      const params = { runId, turn };
      const { reply } = await stint.client.call("GET /v1/runs/{runId}/turns/{turn}", { params });
      const index = Number.parseInt(reply.find((part) => part.type === "text")!.text);
      const request = await stint.client.call("GET /v1/runs/{runId}/turns/{turn}/request", { params });
      await model.reply(request, { signal: new AbortController().signal, onDelta() {} });
      expect(echo.requests.pop()?.raw, `${runId}, turn ${turn}`).toBe(run.model.requests[index]!.raw);
      compared++;
      for (const kind of [outcome, ...[...before, ...after].map((decision) => decision.kind)]) decided.add(kind);
    }
    const verdict = await stint.client.call("GET /v1/runs/{runId}/verification", { params: { runId } });
    expect(verdict.difference).toBeNull();
    expect(verdict.verified).toBeGreaterThanOrEqual(turns.length);
  }

  expect(compared).toBeGreaterThan(80);
  const wanted = ["pruned", "summarised", "steered", "recovered", "restarted", "failed", "finale"];
  expect([...decided]).toEqual(expect.arrayContaining(wanted));
});
