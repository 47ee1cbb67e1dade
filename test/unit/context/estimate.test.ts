import { countTokens } from "gpt-tokenizer/encoding/cl100k_base";
import { expect, test } from "vitest";
import { estimateTokens, estimateUsage } from "../../../machines/context/estimate.ts";
import { textTokens } from "../../../machines/context/tokens.ts";
import { Simulation, texts, trueTokens } from "./support.ts";

test.each(Object.entries(texts))("the guess for %s is near a real tokenizer's count", (_, make) => {
  for (const text of [make(100), make(20_000)]) {
    expect(countTokens(text) / textTokens(text)).toBeGreaterThan(0.6);
    expect(countTokens(text) / textTokens(text)).toBeLessThan(1.25);
  }
});

test.each([0.8, 1, 2.5])("the estimate follows a provider that counts %s times as many tokens", (factor) => {
  const run = new Simulation({ window: 200_000, report: (tokens) => Math.round(tokens * factor) });
  run.turns(40, texts.code(2000));

  expect(estimateTokens(run.conversation) / (trueTokens(run.request) * factor)).toBeCloseTo(1, 1);
});

test.each([0, 10, 1000, 5000, 1_000_000])("a provider that always reports %i tokens is not believed", (constant) => {
  const [run, unreported] = [constant, undefined].map((reported) => new Simulation({ report: () => reported }));
  for (const each of [run!, unreported!]) each.turns(60, texts.code(2000));

  expect(run!.request).toEqual(unreported!.request);
  expect(estimateTokens(run!.conversation)).toBe(estimateTokens(unreported!.conversation));
});

test("dense text gets none of the discount that sparse text earned", () => {
  const run = new Simulation({ window: 200_000 });
  run.turns(5, texts.prose(4000));
  const [estimateBefore, trueBefore] = [estimateTokens(run.conversation), trueTokens(run.request)];

  run.steer(texts.base64(20_000));

  expect(estimateTokens(run.conversation) - estimateBefore).toBeGreaterThan(
    (trueTokens(run.request) - trueBefore) * 0.85,
  );
});

test("missing usage is estimated and marked, and does not calibrate", () => {
  const run = new Simulation({ report: () => undefined });
  run.turns(3, texts.code(2000));
  const parts = [{ type: "text" as const, text: texts.prose(400) }];

  const usage = estimateUsage(run.conversation, parts);

  expect(usage).toEqual(estimateUsage(run.request, parts));
  expect(usage.estimated).toBe(true);
  expect(usage.inputTokens).toBeGreaterThan(trueTokens(run.request));
  expect(usage.outputTokens).toBeGreaterThan(80);
});
