import * as fc from "fast-check";
import { expect, test } from "vitest";
import { advance } from "../../../machines/pipeline/advance.ts";
import { cancel, retry, settle, start } from "../../../machines/pipeline/commands.ts";
import { isOpen, pipelineEntity } from "../../../machines/pipeline/machine.ts";
import { reportOnPipeline } from "../../../machines/pipeline/report.ts";
import { noSpend } from "../../../machines/run/spend.ts";
import type { NewPipelineEvent } from "../../../schemas/events/pipeline.ts";
import type { AttemptResult } from "../../../schemas/pipeline.ts";
import type { Pipeline } from "../../../schemas/settings/pipelines.ts";

const NOW = "2030-01-01T00:00:00.000Z";
const spend = { ...noSpend(true), costCents: 1 };
const DONE: AttemptResult = { status: "completed", answer: "", delivered: true, spend };
const FAILED: AttemptResult = { ...DONE, status: "failed", fault: { code: "no", message: "No." } };

/** A pipeline run with no servers around it. */
function begin(pipeline: Pipeline, inputs = {}) {
  const world = {
    run: pipelineEntity.initial,
    journal: [] as NewPipelineEvent[],
    record(events: NewPipelineEvent[]) {
      world.journal.push(...events);
      world.run = events.reduce((run, event) => pipelineEntity.evolve(run, { ...event, at: NOW }), world.run);
    },
    fireTimers() {
      world.record(
        world.journal.flatMap(({ type, data }) => (type === "timer.set" ? { type: "timer.fired" as const, data } : [])),
      );
      world.record(advance(world.run, NOW));
    },
    requested: () => world.journal.flatMap(({ type, data }) => (type === "work.requested" ? data.runId : [])),
    report: () => reportOnPipeline(world.run)!,
  };
  const identity = { pipelineRunId: "pipe_1", workspace: "ws", pipeline: "p", trigger: "manual" as const, lineage: [] };
  const place = { kind: "inPlace", path: "/", host: "host" } as const;
  world.record(start(world.run, { ...identity, place, inputs, askedBy: "me", definitions: { p: pipeline } }, NOW));
  return world;
}

const graphs = fc
  .array(
    fc.record({
      needs: fc.uniqueArray(fc.nat(5), { maxLength: 2 }),
      for_each: fc.option(fc.array(fc.nat(), { maxLength: 4 }), { nil: undefined }),
      if: fc.constantFrom(undefined, "always()", "failure()", false),
      retries: fc.nat(2),
      continue_on_failure: fc.boolean(),
    }),
    { minLength: 1, maxLength: 6 },
  )
  .map((steps) =>
    steps.map(
      ({ needs, ...step }, index) =>
        [
          `s${index}`,
          {
            ...step,
            prompt: "Go",
            max_parallel: 2,
            needs: needs.filter((need) => need < index).map((need) => `s${need}`),
          },
        ] as const,
    ),
  );

test("under any results, repeats, cancels and retries, a run ends, starts each attempt once and counts each cost once", async () => {
  const moves = fc.array(fc.tuple(fc.constantFrom("done", "done", "fail", "timers", "cancel", "retry"), fc.nat()), {
    maxLength: 40,
  });
  await fc.assert(
    fc.property(graphs, moves, (steps, script) => {
      const world = begin({ steps: Object.fromEntries(steps) });
      for (const [move, pick] of script) {
        const runId = world.requested()[pick % world.requested().length] ?? "none";
        if (move === "timers") world.fireTimers();
        else if (move === "cancel") world.record(cancel(world.run, "me", NOW));
        else if (move !== "retry") world.record(settle(world.run, runId, move === "done" ? DONE : FAILED, NOW));
        else if (!isOpen(world.run) && world.run.value !== "completed")
          world.record(retry(world.run, { askedBy: "me" }, NOW));
        for (const { step } of world.run.context.active) {
          const { steps: now } = world.report();
          expect(now[step]!.needs.every((need) => now[need]!.endedAt)).toBe(true);
          expect(world.run.context.active.filter((other) => other.step === step).length).toBeLessThanOrEqual(2);
        }
      }
      for (let round = 0; round < 30 && isOpen(world.run); round++) {
        for (const runId of world.requested()) world.record(settle(world.run, runId, DONE, NOW));
        world.fireTimers();
      }
      expect(isOpen(world.run)).toBe(false);
      expect(new Set(world.requested()).size).toBe(world.requested().length);
      expect(world.report().costCents).toBe(world.requested().length);
    }),
    { seed: 1, numRuns: 300 },
  );
});

test("a run past its time-out stops its steps and fails", () => {
  const world = begin({ timeout_seconds: 5, steps: { a: { prompt: "Go" }, b: { approval: "Well?" } } });
  world.fireTimers();
  expect(world.report().status).toBe("stopping");
  expect(world.journal).toContainEqual({
    type: "ApprovalSettled",
    data: expect.objectContaining({ outcome: "withdrawn" }),
  });
  world.record(settle(world.run, world.requested()[0]!, FAILED, NOW));
  expect(world.report()).toMatchObject({
    status: "failed",
    errorCode: "timed_out",
    steps: { a: { status: "cancelled" } },
  });
});

test.each([
  [{ shell: "true", env: { X: "${{ inputs.x }}" } }, "a\0b", "X holds a NUL"],
  [{ shell: "true", env: { X: "${{ inputs.x }}" } }, "x".repeat(200_000), "Pass it in a file"],
  [{ prompt: "Go", for_each: "inputs.x" }, "text", "not a list"],
  [{ prompt: "Go", for_each: "inputs.x" }, Array.from({ length: 10_001 }, () => 1), "10001 items"],
  [{ prompt: "Go", if: "fromJSON(inputs.x)" }, "{", "failed"],
  [{ prompt: "Go", agent: "${{ inputs.x }}" }, "a b", "There is no agent"],
])("a value that a step cannot use fails it with the reason (%#)", (step, x, reason) => {
  const world = begin({ steps: { a: step } }, { x });
  expect(world.report()).toMatchObject({ status: "failed", error: expect.stringContaining(reason) });
  expect(world.requested()).toEqual([]);
});
