import { expect, test } from "vitest";
import { maxResultChars } from "../../../machines/context/limits.ts";
import { call, Simulation, texts, trueTokens } from "./support.ts";

const makers = [texts.code, texts.prose, texts.code, texts.base64, texts.code, texts.cjk, texts.emoji];

test("10,000 turns on a 32,000-token window fit it, in bounded state and with few prunings", () => {
  let largestRequest = 0;
  let largestState = 0;
  const run = new Simulation({
    onRequest: (request) => (largestRequest = Math.max(largestRequest, trueTokens(request))),
  });

  for (let turn = 0; turn < 10_000; turn++) {
    if (run.prepare().do !== "send") expect.unreachable(`Turn ${turn} failed.`);
    const calls = Array.from({ length: turn % 50 === 0 ? 6 : 1 }, (_, index) => call(`call_${index}`));
    for (const made of run.reply([{ type: "text", text: `Step ${turn}.` }, ...calls])) {
      const chars = turn % 10 === 0 ? maxResultChars(run.conversation) : (turn * 37) % 900;
      run.complete(made, makers[turn % makers.length]!(chars));
    }
    if (turn % 100 === 0) largestState = Math.max(largestState, JSON.stringify(run.conversation).length);
  }

  expect(largestRequest).toBeGreaterThan(18_000);
  expect(largestRequest).toBeLessThanOrEqual(24_000);
  expect(largestState).toBeLessThan(200_000);
  expect(run.recorded("context.pruned").length).toBeLessThan(1500);
  expect(run.recorded("context.summarised").length).toBeLessThan(250);
});

test.each([20, 600, 3000])("stubs and replies never pile up into a pruning on every turn (%i characters)", (chars) => {
  const run = new Simulation();
  const prunedAt: number[] = [];

  for (let turn = 0; turn < 800; turn++) {
    const before = run.events.length;
    run.turn(texts.code(chars));
    if (run.events.length > before + 2) prunedAt.push(turn);
  }

  expect(run.recorded("context.summarised").length).toBeGreaterThan(0);
  expect(Math.min(...prunedAt.slice(1).map((turn, index) => turn - prunedAt[index]!))).toBeGreaterThanOrEqual(3);
});
