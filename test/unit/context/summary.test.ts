import { expect, test } from "vitest";
import { estimateTokens } from "../../../machines/context/estimate.ts";
import type { ModelRequest } from "../../../schemas/conversation.ts";
import { call, isStub, type Options, resultsOf, Simulation, texts, trueTokens } from "./support.ts";

/** Turns whose weight is in the replies, which pruning cannot touch. */
function talk(run: Simulation, summaries: number) {
  while (run.prepare().do === "send" && run.recorded("context.summarised").length < summaries) {
    run.complete(run.reply([{ type: "text", text: texts.prose(2000) }, call("same")])[0]!, "ok");
  }
}

function observed(options: Options = {}) {
  const asked: ModelRequest[] = [];
  const onRequest: Options["onRequest"] = (request, purpose) => purpose === "summary" && asked.push(request);
  return { run: new Simulation({ ...options, onRequest }), asked };
}

test("when pruning is not enough, older turns give way to a summary after the task", () => {
  const { run, asked } = observed({ summary: "The linker is at fault." });
  run.steer("Use pnpm.");
  talk(run, 2);

  expect(run.request.messages.slice(0, 3)).toMatchObject([
    { role: "user", text: "Fix the build." },
    { role: "user", text: expect.stringContaining("The linker is at fault.") },
    { role: "assistant" },
  ]);
  expect(resultsOf(run.request).map(isStub)).toEqual(Array(5).fill(false));
  expect(asked[0]).toMatchObject({ tools: [], toolChoice: "none" });
  expect(JSON.stringify(asked[0])).toMatch(/Fix the build.+Use pnpm.+echo same/);
  expect(JSON.stringify(asked[1])).toContain("The linker is at fault.");
});

test("the latest pinned summary outlasts every summary", () => {
  const run = new Simulation();
  run.record({ type: "context.pinned", data: { summary: "Three tests are left." } });
  run.record({ type: "context.pinned", data: { summary: "Two tests are left." } });
  talk(run, 3);

  expect(JSON.stringify(run.request).match(/T\w+ tests are left/g)).toEqual(["Two tests are left"]);
});

test("a blank summary is replaced by excerpts, which keep what the user said", () => {
  const run = new Simulation({ summary: " \n" });
  run.steer("Use pnpm.");
  talk(run, 3);

  expect(run.request.messages[1]).toEqual({ role: "user", text: expect.stringMatching(/Use pnpm.+echo same/s) });
  expect(estimateTokens(run.conversation)).toBeLessThan(14_280);
});

test("an endless summary is cut", () => {
  const run = new Simulation({ summary: texts.cjk(100_000) });
  talk(run, 2);

  expect(trueTokens(run.request)).toBeLessThan(8000);
});

test("a turn with more calls than the window holds is summarised whole, and newer steering stays", () => {
  const { run, asked } = observed({ window: 8000 });
  run.turn(...Array(500).fill(texts.code(1000)));
  run.steer("Slow down.");

  expect(run.prepare()).toEqual({ do: "send" });
  expect(run.request.messages).toMatchObject([{ text: "Fix the build." }, { role: "user" }, { text: "Slow down." }]);
  expect(asked).toHaveLength(1);
  expect(trueTokens(asked[0]!)).toBeLessThan(6000);
});

test.each([0, 1, 2, 3, 4, 5, 6, 7])(
  "with keep_results %i a summary ends between turns of parallel calls",
  (keep_results) => {
    const run = new Simulation({ settings: { keep_results } });
    while (run.prepare().do === "send" && run.recorded("context.summarised").length === 0) run.turn("a", "b", "c");

    const keptTurns = Math.max(1, Math.ceil(keep_results / 3));
    const roles = run.request.messages.map(({ role }) => role);
    expect(roles).toEqual(["user", "user", ...Array(keptTurns).fill(["assistant", "tool", "tool", "tool"]).flat()]);
  },
);
