import { expect, test } from "vitest";
import { withUniqueCallIds } from "../../../machines/context/call-ids.ts";
import { evolveConversation } from "../../../machines/context/conversation.ts";
import { emptyConversation, requestOf } from "../../../machines/context/state.ts";
import { call, resultsOf, Simulation, texts } from "./support.ts";

test("the first request has the system prompt, the tools and the task", () => {
  expect(new Simulation({ system: "Be brief." }).request).toEqual({
    model: "openai/test",
    system: "Be brief.",
    messages: [{ role: "user", text: "Fix the build." }],
    tools: [expect.objectContaining({ name: "bash" })],
    toolChoice: "auto",
  });
});

test("a continuation gets its marker, the task as it was cut, and the handover", () => {
  const handover = { priorTail: "Ran the tests.", pinned: "Two are left." };
  const { request } = new Simulation({ system: "Be brief.", restartAttempt: 2, cutTask: "Fix it.", handover });

  expect(request.messages).toEqual([{ role: "user", text: "[Auto-continuation 2]\n\nFix it." }]);
  expect(request.system).toBe(
    "Be brief.\n\n<prior_tail>\nRan the tests.\n</prior_tail>\n\n<pinned_summary>\nTwo are left.\n</pinned_summary>",
  );
});

test("steering and advice are user messages, and an empty reply is left out", () => {
  const run = new Simulation();
  run.reply([]);
  run.steer("Use pnpm.", "Half an emoji: \ud83d");
  run.record({ type: "advice.given", data: { kind: "softBudget", text: "Wrap up." } });

  expect(run.request.messages.slice(1)).toEqual(
    ["Use pnpm.", "Half an emoji: \ufffd", "Wrap up."].map((text) => ({ role: "user", text })),
  );
});

test("results stand in the order of their calls", () => {
  const run = new Simulation();
  const calls = run.reply(["a", "b", "c", "d"].map((id) => call(id)));
  for (const index of [2, 0, 3, 1]) run.complete(calls[index]!, "ok");

  expect(resultsOf(run.request).map(({ callId }) => callId)).toEqual(["a", "b", "c", "d"]);
});

test("only repeated call ids are replaced, and by unused ones", () => {
  const run = new Simulation();
  for (const made of run.reply([call("call_0"), call("call_2_0")])) run.complete(made, "ok");

  const parts = withUniqueCallIds(run.conversation, [call("call_0"), call("new"), call("new")]);

  expect(parts).toMatchObject([{ id: "call_2_3" }, { id: "new" }, { id: "call_2_2" }]);
});

test("over 100 turns the prefix changes only at a recorded pruning or summary", () => {
  let previous = "";
  let reshapings = 0;
  const changes: boolean[] = [];
  const run: Simulation = new Simulation({
    onRequest({ system, tools, messages }, purpose) {
      if (purpose === "summary") return;
      const sent = JSON.stringify({ system, tools, messages });
      const recorded = run.recorded("context.pruned").length + run.recorded("context.summarised").length;
      changes.push(!sent.startsWith(previous));
      expect(changes.at(-1)).toBe(recorded > reshapings);
      [previous, reshapings] = [sent.slice(0, -"]}".length), recorded];
    },
  });

  for (let turn = 1; turn <= 100; turn++) {
    run.turn(texts.code(3000));
    if (turn % 7 === 0) run.steer("Go on.");
    if (turn % 9 === 0) run.record({ type: "context.pinned", data: { summary: `At turn ${turn}.` } });
  }

  expect(changes).toHaveLength(100);
  expect(changes.filter(Boolean).length).toBeGreaterThan(5);
  expect(changes.filter(Boolean).length).toBeLessThan(20);
});

test("a take-over folds to the same request, and later events leave earlier states alone", () => {
  const run = new Simulation({ window: 8000 });
  run.turns(20, texts.code(2000));
  const [earlier, copy] = [run.conversation, structuredClone(run.conversation)];
  run.turns(40, texts.code(2000));

  const stored: typeof run.events = JSON.parse(JSON.stringify(run.events));

  expect(JSON.stringify(requestOf(stored.reduce(evolveConversation, emptyConversation)))).toBe(
    JSON.stringify(run.request),
  );
  expect(earlier).toEqual(copy);
});
