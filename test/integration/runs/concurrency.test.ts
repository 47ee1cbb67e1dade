import { expect } from "vitest";
import { newId } from "../../../infra/new-id.ts";
import type { StartRun } from "../../../schemas/api/runs.ts";
import { gate, neverStops, type TestStint, useStint } from "../../support/stint.ts";
import { count, type Lab, test, until, waitsForFile } from "../delivery/support.ts";

const shared = useStint();

/** Starts runs one after another. Each one's model answers when the test lets it. */
async function startInOrder(lab: Lab, stint: TestStint, runs: number, request: Partial<StartRun> = {}) {
  const asked: number[] = [];
  const started = [];
  for (const index of count(runs)) {
    const { open, opened } = gate();
    const run = await lab.start(stint, () => (asked.push(index), opened.then(() => "Done.")), request);
    started.push(Object.assign(run, { finish: () => (open(), run.ending()) }));
  }
  const statuses = (all: { runId: string }[]) =>
    Promise.all(all.map(async ({ runId }) => (await stint.show(runId)).status));
  return { asked, runs: started, statuses: statuses.bind(null, started) };
}

/** Each way to let only so many runs work at once. */
const limits = [
  {
    limit: "a worker's limit",
    open: async (lab: Lab, maxRuns: number) => ({
      stint: await lab.stint({ worker: { maxRuns } }),
      request: { settings: {} },
    }),
  },
  {
    limit: "an agent's limit",
    open: async (_lab: Lab, max: number) => ({
      stint: shared,
      request: { workspace: newId("ws"), settings: { max_concurrent_runs: max } },
    }),
  },
];

test.for(limits)("runs past $limit wait as pending, and start in order", async ({ open }, { lab }) => {
  const { stint, request } = await open(lab, 2);
  const { asked, runs, statuses } = await startInOrder(lab, stint, 6, request);
  await until(() => asked.length === 2);
  expect(await statuses()).toEqual(["running", "running", "pending", "pending", "pending", "pending"]);

  await runs[3]!.stop();
  expect(await runs[3]!.ending()).toMatchObject({ status: "cancelled", turns: 0 });
  for (const [finished, index] of [1, 0, 2].entries()) {
    expect(asked).toHaveLength(2 + finished);
    await runs[index]!.finish();
    await until(() => asked.length === 3 + finished);
  }

  expect(asked.slice(2)).toEqual([2, 4, 5]);
  for (const index of [4, 5]) expect(await runs[index]!.finish()).toMatchObject({ status: "completed" });
});

test.for(limits)("chains finish when $limit is one", async ({ open }, { lab }) => {
  const { stint, request } = await open(lab, 1);
  const settings = { ...request.settings, max_turns: 1, turn_limit_restarts: 2 };

  const runs = await Promise.all(count(3).map(() => lab.start(stint, neverStops, { ...request, settings })));

  for (const run of runs) expect(await run.ending()).toMatchObject({ status: "turn_limit", turns: 3, restarts: 2 });
});

test.for(limits)("a paused run and one in a long back-off count nothing against $limit", async ({ open }, { lab }) => {
  const { stint, request } = await open(lab, 1);
  const paused = await lab.start(stint, [waitsForFile, "Done."], request);
  await paused.reaches("tool.started");
  await paused.pause();
  paused.write("go");
  const backingOff = await lab.start(stint, [{ status: 429, headers: { "retry-after": "6" } }, "Done."], request);
  await backingOff.reaches("run.waiting");

  expect(await (await lab.start(stint, ["Done."], request)).ending()).toMatchObject({ status: "completed" });

  await paused.resume();
  for (const run of [paused, backingOff]) expect(await run.ending()).toMatchObject({ status: "completed" });
});

test("an agent's limit holds across workers and dispatchers, and holds up no other agent", async ({ lab }) => {
  const stint = await lab.stint();
  for (const service of ["worker", "dispatcher"]) await lab.add(stint, service);
  const request = { workspace: "limited", settings: { max_concurrent_runs: 2 } };
  const [first, atWork] = [gate(), { now: 0, most: 0 }];
  const script = async () => {
    atWork.most = Math.max(atWork.most, ++atWork.now);
    await first.opened;
    atWork.now--;
    return "Done.";
  };
  const runs = await Promise.all(count(10).map(() => lab.start(stint, script, request)));
  await until(() => atWork.now === 2);

  const other = await lab.start(stint, ["Done."], { ...request, workspace: "other" });
  expect(await other.ending()).toMatchObject({ status: "completed" });

  first.open();
  for (const run of runs) expect(await run.ending()).toMatchObject({ status: "completed" });
  expect(atWork.most).toBe(2);
});

test("a draining worker whose time is up interrupts the command, and another goes on without repeating it", async ({
  lab,
}) => {
  const stint = await lab.stint({ except: ["worker"] });
  const worker = await lab.add(stint, "worker", { drainMs: 100 });
  const run = await lab.start(stint, [waitsForFile, "Done."]);
  await until(() => run.read("starts"));

  await worker.stop();
  expect(await run.all("run.waiting")).toMatchObject([{ reason: "worker" }]);
  await lab.add(stint, "worker");

  expect(await run.ending()).toMatchObject({ status: "completed" });
  expect(await run.all("tool.completed")).toMatchObject([{ isError: true }]);
  expect(run.read("starts")).toBe("started\n");
});
