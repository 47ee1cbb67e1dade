import { expect, test } from "vitest";
import { foldOf } from "../../../machines/fold/fold.ts";
import { endingLiveness } from "../../../machines/liveness/ending.ts";
import { livenessFold, livenessMachine, livenessOf } from "../../../machines/liveness/liveness.ts";
import type { RunEvent } from "../../../schemas/events/run.ts";
import { event, step, times, turn } from "./support.ts";

/** The livenesses that a run goes through, as they would be published. */
function changes(events: RunEvent[]) {
  let state = livenessFold.initial;
  const seen = [livenessOf(state)];
  for (const each of events) {
    state = livenessFold.evolve(state, each);
    if (livenessOf(state) !== seen.at(-1)) seen.push(livenessOf(state));
  }
  return seen.join(" ");
}

const good = (n = 0) => turn(step(`good ${n}`));
const bad = (n = 0) => turn(step(`bad ${n}`, { isError: true }));
const backOff = event("model.failed", { kind: "transient", retryAt: "2026-01-01T00:00:01.000Z" });
const pause = event("run.waiting", { reason: "pause" });
const stalled = event("silence.noticed", { stage: "stalled" });
const loop = [...times(3, () => good()), event("advice.given", { kind: "loop" })];

test.each([
  { name: "failing calls show only life", events: times(3, bad), expected: "alive" },
  { name: "healthy turns change it once", events: times(50, good), expected: "alive productive" },
  {
    name: "a few failures at a time change nothing",
    events: times(20, (n) => [...good(n), ...times(4, bad)]),
    expected: "alive productive",
  },
  {
    name: "five failures in a row end productivity",
    events: [...good(), ...times(5, bad), ...good(1), ...bad()],
    expected: "alive productive alive productive",
  },
  {
    name: "back-offs block until a reply",
    events: [...good(), backOff, backOff, ...bad()],
    expected: "alive productive blocked productive",
  },
  { name: "a pause blocks until the run wakes", events: [pause, event("run.woken")], expected: "alive blocked alive" },
  {
    name: "an overflow, other advice and a change of worker are no waits",
    events: [
      event("model.failed", { kind: "overflow" }),
      event("advice.given", { kind: "softBudget" }),
      event("run.waiting", { reason: "worker" }),
    ],
    expected: "alive",
  },
  {
    name: "silence stalls until it is over",
    events: [...good(), stalled, event("silence.noticed", { stage: "over" })],
    expected: "alive productive stalled productive",
  },
  { name: "a reply ends a stall too", events: [stalled, ...bad()], expected: "alive stalled alive" },
  {
    name: "a loop lasts while the calls repeat, across a pause too",
    events: [...loop, ...times(5, () => good()), pause, event("run.woken"), ...good()],
    expected: "alive productive looping blocked looping",
  },
  { name: "another call ends a loop", events: [...loop, ...good(1)], expected: "alive productive looping productive" },
  { name: "so does one that fails", events: [...loop, ...bad()], expected: "alive productive looping alive" },
])("$name", ({ events, expected }) => {
  expect(changes(events)).toBe(expected);
});

test.each(["completed", "empty", "blocked", "failed", "dead"] as const)("the ending %s is final", (liveness) => {
  const events = [stalled, event("AgentRunCompleted", { liveness }), event("run.woken"), ...good()];

  expect(changes(events)).toBe(`alive stalled ${liveness}`);
});

test("the fold skips only events that the machine would ignore", () => {
  const machine = foldOf(livenessMachine);
  let [state, snapshot] = [livenessFold.initial, machine.initial];

  for (const each of times(7, (n) => [...good(n), ...good(), ...times(n, bad), n % 2 ? backOff : stalled])) {
    [state, snapshot] = [livenessFold.evolve(state, each), machine.evolve(snapshot, each)];
    expect([state.snapshot.value, state.snapshot.context]).toEqual([snapshot.value, snapshot.context]);
  }
});

test.each([
  { status: "completed", delivered: true, family: undefined, expected: "completed" },
  { status: "completed", delivered: false, family: "silentRun", expected: "empty" },
  { status: "turn_limit", delivered: true, family: undefined, expected: "blocked" },
  { status: "budget_limit", delivered: false, family: "budgetExceeded", expected: "blocked" },
  { status: "cancelled", delivered: false, family: undefined, expected: "blocked" },
  { status: "error", delivered: false, family: "silentRun", expected: "failed" },
  { status: "error", delivered: false, family: "processLost", expected: "dead" },
] as const)("$status with $family ends as $expected", ({ status, delivered, family, expected }) => {
  expect(endingLiveness({ status, delivered, failure: family && { family, code: "", message: "" } })).toBe(expected);
});
