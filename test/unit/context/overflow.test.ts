import { expect, test } from "vitest";
import { maxResultChars } from "../../../machines/context/limits.ts";
import { Simulation, texts, trueTokens } from "./support.ts";

test.each([
  { window: 32_000, statesWindow: true },
  { window: 32_000, statesWindow: false },
  { window: 1_000_000, statesWindow: true },
  { window: 1_000_000, statesWindow: false },
])("a true window of 16,000 under $window is learned from one refusal (stated: $statesWindow)", (options) => {
  const run = new Simulation({ ...options, trueWindow: 16_000 });
  const charsBefore = maxResultChars(run.conversation);

  run.turns(300, texts.code(4000));

  expect(run.refused).toHaveLength(1);
  expect(maxResultChars(run.conversation)).toBeLessThan(charsBefore);
});

test("a first request that overflows has its task cut", () => {
  const run = new Simulation({ window: 1_000_000, trueWindow: 16_000, task: texts.prose(400_000) });

  expect(run.prepare()).toEqual({ do: "send" });
  expect(run.refused).toHaveLength(2);
});

test("each retry is smaller, and the third refusal in a row fails the run", () => {
  const run = new Simulation();
  run.turns(12, texts.code(4000));

  for (let retry = 1; retry <= 2; retry++) {
    const refusedTokens = trueTokens(run.request);
    run.overflow();
    expect(run.prepare()).toEqual({ do: "send" });
    expect(trueTokens(run.request)).toBeLessThan(refusedTokens * 0.7);
  }
  run.overflow();

  expect(run.prepare()).toEqual({ do: "fail", message: expect.stringMatching(/shrunk twice.+ctx_window/) });
});

test("a reply in between starts the count again", () => {
  const run = new Simulation();
  for (let round = 0; round < 4; round++) {
    run.turns(8, texts.code(4000));
    run.overflow();
    expect(run.prepare()).toEqual({ do: "send" });
  }
});

test("a request that cannot shrink is not sent again", () => {
  const run = new Simulation({ trueWindow: 100 });

  expect(run.prepare()).toEqual({ do: "fail", message: expect.stringContaining("nothing in it can be left out") });
  expect(run.refused).toHaveLength(1);
});

test("a refused summary request does not lose the run", () => {
  const run = new Simulation({ window: 1_000_000, trueWindow: 8000 });
  for (let turn = 0; turn < 40; turn++) run.reply([{ type: "text", text: texts.prose(3000) }]);
  run.steer("Go on.");

  expect(run.prepare()).toEqual({ do: "send" });
  expect(run.refused.map(({ toolChoice }) => toolChoice)).toEqual(["auto", "none"]);
});

test("a refusal of a short request, with a senseless window, leaves room to work", () => {
  const run = new Simulation();
  run.turn(texts.code(1500));
  run.overflow(0);

  run.turns(5, texts.code(600));

  expect(run.recorded("context.pruned")).toHaveLength(1);
  expect(run.recorded("context.summarised")).toEqual([]);
});
