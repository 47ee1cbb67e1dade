import { describe, expect, test } from "vitest";
import { estimateTokens } from "../../../machines/context/estimate.ts";
import { budgetBand, maxResultChars, maxTaskChars } from "../../../machines/context/limits.ts";
import { RunSettings } from "../../../schemas/settings/agent.ts";
import { call, isStub, resultsOf, Simulation, texts, trueTokens } from "./support.ts";

const image = { name: "shot.png", mediaType: "image/png", bytes: 90_000, blob: "b1" };

test.each([
  { window: 1_000_000, settings: {}, limit: 200_000, target: 140_000 },
  { window: 300_000, settings: {}, limit: 100_000, target: 70_000 },
  { window: 64_000, settings: {}, limit: 47_436, target: 33_205 },
  { window: 32_000, settings: {}, limit: 20_400, target: 14_280 },
  { window: 32_000, settings: { context_reserve: 2000 }, limit: 25_500, target: 17_850 },
  { window: 32_000, settings: { context_budget: 90_000, context_target: 50_000 }, limit: 20_400, target: 14_280 },
  { window: 200_000, settings: { context_budget: 9000, context_target: 4000 }, limit: 9000, target: 4000 },
])("a window of $window with $settings prunes from $limit to $target", ({ window, settings, limit, target }) => {
  expect(budgetBand(new Simulation({ window, settings }).conversation)).toEqual({ limit, target });
});

test("results are pruned oldest first, only above the budget and only down to the target", () => {
  const run = new Simulation();
  while (estimateTokens(run.conversation) <= 20_400) run.turn(texts.code(4000));
  expect(run.recorded("context.pruned")).toEqual([]);

  run.prepare();

  const { callIds, afterTokens } = run.recorded("context.pruned")[0]!.data;
  expect(callIds).toEqual(callIds.map((_, index) => `t${index + 1}_0`));
  expect(resultsOf(run.request).filter(isStub)).toHaveLength(callIds.length);
  expect(afterTokens).toBe(estimateTokens(run.conversation));
  expect(afterTokens).toBeLessThanOrEqual(14_280);
  expect(afterTokens).toBeGreaterThan(13_000);
});

test("a stub keeps the name, the size, the exit code, the end of the command and the way to the output", () => {
  const run = new Simulation({ window: 200_000, settings: { context_budget: 3000, keep_results: 1 } });
  const [shell, read] = run.reply([
    call("a", { command: `cd ${"😀".repeat(90)} && npm test` }),
    call("b", { path: "a.ts" }),
  ]);
  run.complete(shell!, { output: "secret ".repeat(1000), exitCode: 2, isError: true, spillPath: "/s/1.log" });
  run.complete(read!, { output: "secret ".repeat(1000), exitCode: undefined, attachments: [image] });

  run.turns(6, texts.code(4000));

  expect(resultsOf(run.request).slice(0, 2)).toMatchObject([
    {
      output: `[bash result pruned, 7000 characters, exit code 2, command: …${"😀".repeat(34)} && npm test]\n[full output: /s/1.log]`,
      isError: true,
    },
    { output: '[bash result pruned, 7000 characters, arguments: {"path":"a.ts"}]' },
  ]);
  expect(JSON.stringify(run.conversation)).not.toMatch(/secret|shot\.png/);
  const pruned = run.recorded("context.pruned").flatMap(({ data }) => data.callIds);
  expect(pruned).toEqual([...new Set(pruned)]);
});

test("a result that is shorter than its stub stays", () => {
  const run = new Simulation();
  run.turn("ok");
  run.turns(30, texts.code(4000));

  expect(resultsOf(run.request)[0]!.output).toBe("ok");
  expect(isStub(resultsOf(run.request)[1]!)).toBe(true);
});

test.each([0, 2, 5])("with keep_results %i those stay whole, even above the budget", (keep_results) => {
  const run = new Simulation({ window: 200_000, settings: { context_budget: 2000, keep_results } });
  run.turns(12, texts.code(8000));
  run.prepare();

  // The newest result stays in any case, as the model has not seen it.
  const kept = Math.max(1, keep_results);
  expect(resultsOf(run.request).map(isStub)).toEqual([...Array(12 - kept).fill(true), ...Array(kept).fill(false)]);
});

describe("on a small model", () => {
  function expectToFit(run: Simulation, usableTokens: number) {
    expect(run.prepare()).toEqual({ do: "send" });
    expect(trueTokens(run.request)).toBeLessThanOrEqual(usableTokens);
  }

  test("results and the task get less room", () => {
    const chars = [200_000, 32_000, 4096].map((window) => maxResultChars(new Simulation({ window }).conversation));
    expect(chars).toEqual([24_000, expect.closeTo(9900, -3), expect.closeTo(1000, -2.5)]);
    expect(maxTaskChars(RunSettings.parse({ model: "openai/test" }), 32_000)).toBe(30_600);
  });

  test("keep_results gives way", () => {
    const run = new Simulation({ window: 16_000 });
    run.turns(8, texts.code(12_000));

    expectToFit(run, 12_000);
    expect(resultsOf(run.request).slice(-5).map(isStub)).toEqual([true, true, true, expect.any(Boolean), false]);
    expect(run.recorded("context.summarised")).toEqual([]);
  });

  test.each(Object.entries(texts))("parallel results of %s are cut, and the model sees some of each", (_, make) => {
    const run = new Simulation();
    run.turn("short", ...Array.from({ length: 20 }, () => ({ output: make(9000), spillPath: "/s/2.log" })));

    expectToFit(run, 24_000);
    const [short, ...long] = resultsOf(run.request).map(({ output }) => output);
    expect(short).toBe("short");
    expect(long).toHaveLength(20);
    for (const output of long) expect(output).toMatch(/^.{100,}truncated \d+ of .+\[full output: \/s\/2\.log\]$/s);
  });

  test("images that do not fit are left out, and the model is told", () => {
    const run = new Simulation({ window: 16_000 });
    run.turn({ output: "Took them.", attachments: Array(12).fill(image) });

    expectToFit(run, 12_000);
    const [{ output, attachments = [] }] = resultsOf(run.request) as [ReturnType<typeof resultsOf>[0]];
    expect(attachments.length).toBeGreaterThan(2);
    expect(output).toContain(`[${12 - attachments.length} of 12 images left out`);
  });

  test("huge arguments are cut, and thinking is not", () => {
    const run = new Simulation({ window: 8000 });
    const thinking = {
      type: "thinking" as const,
      text: texts.prose(6000),
      providerData: { anthropic: { signature: "s" } },
    };
    const input = { path: "a.ts", content: texts.code(200_000), rows: Array(20_000).fill(7) };
    run.complete(run.reply([thinking, call("a", input)])[0]!, "Written.");

    expectToFit(run, 6000);
    const cut = expect.stringContaining("truncated");
    expect(run.request.messages[1]).toMatchObject({
      parts: [thinking, { input: { path: "a.ts", content: cut, rows: cut } }],
    });
  });

  test("a 5 MB steering message arrives with its start and its end", () => {
    const run = new Simulation({ report: () => undefined });
    run.turns(10, texts.code(4000));
    run.steer(`Read this: ${texts.prose(5_000_000)} Then stop.`);

    expectToFit(run, 24_000);
    expect(run.request.messages.at(-1)).toEqual({
      role: "user",
      text: expect.stringMatching(/^Read this.+Then stop\.$/s),
    });
  });

  test("a task that is too dense for its length is cut", () => {
    const run = new Simulation({ task: `Translate: ${texts.cjk(30_000)}` });

    expectToFit(run, 16_000);
    expect(run.request.messages).toEqual([{ role: "user", text: expect.stringMatching(/^Translate.+truncated/s) }]);
  });

  test("a system prompt that fills the window fails with the cause", () => {
    expect(new Simulation({ window: 4096, system: texts.code(20_000) }).prepare()).toEqual({
      do: "fail",
      message: expect.stringMatching(/^The system prompt, tools and task need about \d+ tokens.+4096.+ctx_window/),
    });
  });
});
