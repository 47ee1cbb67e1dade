import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { Fleet } from "../support/fleet.ts";

const fleet = new Fleet();
beforeAll(async () => {
  await fleet.open();
  await fleet.serve("--except", "worker");
});
afterAll(() => fleet.close());

async function startWorker() {
  const worker = await fleet.serve("--only", "worker");
  onTestFinished(() => worker.kill());
  return worker;
}

test.for(["SIGKILL", "SIGSTOP"] as const)(
  "after %s another worker goes on, and none of the first one's processes is left, with or without a sandbox",
  async (signal) => {
    const first = await startWorker();
    const runs = await Promise.all([fleet.startBusyRun("auto"), fleet.startBusyRun("off")]);
    const second = await startWorker();
    for (const run of runs) expect(run.living().length).toBeGreaterThanOrEqual(3);

    first.signal(signal);

    for (const { runId, seen, model } of runs) {
      expect(await fleet.cli.json(["wait", runId])).toMatchObject({ answer: "Done.", runs: [{ pid: second.pid }] });
      expect(seen.survivors).toEqual([]);
      expect(model.requests[1]?.last.text).toContain("outcome is unknown");
    }
    if (signal === "SIGSTOP") {
      first.signal("SIGCONT");
      await expect.poll(() => first.output.filter((line) => line.includes("took the run over"))).toHaveLength(2);
    }
    for (const { runId, starts } of runs) {
      expect(await fleet.events(runId, "tool.completed")).toMatchObject([{ lost: true }]);
      expect(starts()).toBe(3);
    }
  },
);

test("on SIGTERM a worker lets the command finish, hands the run on, and exits", async () => {
  const first = await startWorker();
  const run = await fleet.startBusyRun("auto");
  const second = await startWorker();

  first.signal("SIGTERM");
  await expect.poll(() => first.output.join()).toContain("draining");
  run.release();

  expect(await first.ended).toBe(0);
  expect(await fleet.cli.json(["wait", run.runId])).toMatchObject({ answer: "Done.", runs: [{ pid: second.pid }] });
  expect(await fleet.events(run.runId, "tool.completed")).toMatchObject([{ isError: false }]);
  expect(await fleet.events(run.runId, "run.waiting")).toMatchObject([{ reason: "worker" }]);
});
