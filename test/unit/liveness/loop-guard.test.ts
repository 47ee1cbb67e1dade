import { expect, test } from "vitest";
import { emptyLoopGuard, evolveLoopGuard, loopAdvice } from "../../../machines/liveness/loop-guard.ts";
import type { RunEvent } from "../../../schemas/events/run.ts";
import { event, type Step, step, times, turn } from "./support.ts";

const after = (events: RunEvent[]) => events.reduce(evolveLoopGuard, emptyLoopGuard);

/** Takes each step as a turn, records advice as a run does, and gives the turns after which there was some. */
function advisedAfter(steps: Step[]) {
  let guard = emptyLoopGuard;
  return steps.flatMap((each, index) => {
    guard = turn(each).reduce(evolveLoopGuard, guard);
    if (!loopAdvice(guard)) return [];
    guard = evolveLoopGuard(guard, event("advice.given", { kind: "loop" }));
    return [index + 1];
  });
}

const commands = (letters: string) => Array.from(letters, (letter) => step(letter));

test.each([
  { letters: "AA", advised: [] },
  { letters: "AAA", advised: [3] },
  { letters: "AABAAC", advised: [] },
  { letters: "ABABA", advised: [] },
  { letters: "XABABAB", advised: [7] },
  { letters: "ABCDE".repeat(3), advised: [15] },
  { letters: "ABACADAEAF", advised: [] },
  { letters: "A".repeat(25), advised: [3, 13, 23] },
  { letters: "AAAABBB", advised: [3, 7] },
])("the calls $letters are steered after turns $advised", ({ letters, advised }) => {
  expect(advisedAfter(commands(letters))).toEqual(advised);
});

test("the order of keys is ignored at any depth, and that of arrays is not", () => {
  const reordered = times(3, (round) => [
    { input: round === 1 ? { b: { y: 2, x: 1 }, a: 1 } : { a: 1, b: { x: 1, y: 2 } } },
    step("B"),
  ]);
  expect(advisedAfter(reordered)).toEqual([6]);
  expect(advisedAfter(times(3, (round) => [{ input: { list: round === 1 ? [2, 1] : [1, 2] } }]))).toEqual([]);
});

test.each<[string, (n: number) => Partial<Step>]>([
  ["output", (n) => ({ output: `${n} of 20 pods are ready` })],
  ["a hash", (n) => ({ output: `HEAD is a${n}s9f` })],
  ["the exit code", (n) => ({ exitCode: n })],
  ["an image", (n) => ({ attachments: [{ name: "a.png", mediaType: "image/png", bytes: 900 + n, blob: `b${n}` }] })],
])("a call gets ten when %s changes", (_, result) => {
  expect(advisedAfter(times(12, (n) => [step("status", result(n))]))).toEqual([10]);
});

test.each<[string, (n: number) => Partial<Step>]>([
  ["durations", (n) => ({ output: `1 failed in ${n}.5s (setup ${n * 400}ms)\nreal 0m${n}.003s, took ${n} seconds` })],
  ["a labelled duration", (n) => ({ output: `not ok 1\n  duration_ms: ${n}.25` })],
  ["clock times", (n) => ({ output: `2026-01-01T10:0${n}:00.12${n}Z refused` })],
  ["the spill file", (n) => ({ output: `[full output: /s/${n}.log]`, spillPath: `/s/${n}.log` })],
])("results that differ only in %s are the same", (_, result) => {
  expect(advisedAfter(times(3, (n) => [step("npm test", result(n))]))).toEqual([3]);
});

test("parallel calls count in call order, however they finish", () => {
  const [reply, ...rest] = turn(step("A"), step("B"));
  const events = times(3, (round) => [reply!, ...(round === 1 ? rest.toReversed() : rest)]);

  expect(loopAdvice(after(events))).toMatch(/same cycle of calls \(bash, bash\) 3 times.+Change your approach/);
});

test("the state does not grow", () => {
  const sizeAfter = (count: number) => JSON.stringify(after(times(count, (n) => turn(step(`${n % 7}`))))).length;

  expect(sizeAfter(5000)).toBe(sizeAfter(10));
});
