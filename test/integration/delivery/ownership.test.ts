import { expect, vi } from "vitest";
import { z } from "zod";
import { pause } from "../../../infra/async/pause.ts";
import { keepRunning } from "../../../infra/async/service.ts";
import { addressOf } from "../../../infra/journal/address.ts";
import { silentLog } from "../../../infra/log.ts";
import { LEASE_MS, WorkQueue } from "../../../infra/nats/work-queue.ts";
import type { Platform } from "../../../infra/platform.ts";
import { EVENTS_STREAM, eventSubject } from "../../../schemas/events/public.ts";
import { Owners } from "../../../services/worker/owners.ts";
import { isRunning } from "../../support/processes.ts";
import { call, gate } from "../../support/stint.ts";
import { append, cutOff, type Lab, queueOf, test, until, untilDrained, waitsForFile } from "./support.ts";

/** Holds whatever it is given, until the test ends. */
async function hoard(lab: Lab, { store }: Platform, capacity: number) {
  const queue = await WorkQueue.open(store, "test", ["timer.set"], silentLog);
  const [held, end] = [[] as number[], gate()];
  const handle = ({ seq }: { seq: number }) => (held.push(seq), end.opened.then(() => "done" as const));
  await lab.keep(keepRunning(silentLog, (stopping) => queue.serve({ capacity, handle }, stopping)));
  lab.afterwards(end.open);
  return held;
}

/** One at a time: the server syncs each in turn, so the last of a burst would time out on a slow disk. */
async function publishItems({ store }: Platform, items: number) {
  for (let item = 0; item < items; item++) await store.client.publish(eventSubject("acme", "timer.set"));
}

test("a run whose worker is lost three times in a row with no progress ends as processLost", async ({ lab }) => {
  const stint = await lab.stint({ except: ["worker"] });
  const run = await lab.start(stint, [{ fault: "silence" }]);
  for (const attempt of [1, 2, 3]) {
    const worker = await lab.add(stint, "worker");
    await until(() => run.model.requests.length === attempt);
    await cutOff(worker);
  }
  await lab.add(stint, "worker");

  expect(await run.ending()).toMatchObject({ status: "error", errorFamily: "processLost", liveness: "dead" });
  expect((await run.all("run.claimed")).map(({ epoch }) => epoch)).toEqual([1, 2, 3, 4]);
  expect(run.model.requests).toHaveLength(3);
});

test("a command that outlasts the lease and an outage of NATS keeps its owner", async ({ lab }) => {
  const stint = await lab.stint();
  await lab.add(stint, "worker");
  const run = await lab.start(stint, [waitsForFile, "Done."]);
  await until(() => run.read("starts"));

  await stint.nats.kill();
  await pause(LEASE_MS + 500);
  await stint.nats.restart();
  const { outages, manager } = stint.platform.store;
  const deliveries = async () =>
    (await outages.waitOut(() => manager.consumers.info(EVENTS_STREAM, "stint-worker"))).delivered.consumer_seq;
  await until(async () => (await deliveries()) > 1);
  await pause(LEASE_MS);
  run.write("go");

  expect(await run.ending()).toMatchObject({ status: "completed" });
  expect(await run.all("run.claimed")).toHaveLength(1);
  expect(await run.all("tool.completed")).toMatchObject([{ isError: false }]);
  // A nak would have spun thousands of times.
  expect(await deliveries()).toBeLessThan(10);
  await untilDrained(stint.platform, "worker");
});

test.for([
  { how: "is told", isTold: true, sandbox: "auto" },
  { how: "is told", isTold: true, sandbox: "off" },
  { how: "is not told", isTold: false, sandbox: "auto" },
] as const)(
  "a replaced owner that $how ends its processes, writes nothing and leaves the lease (sandbox $sandbox)",
  async ({ isTold, sandbox }, { lab }) => {
    const stint = await lab.stint();
    const { platform } = stint;
    const run = await lab.start(stint, [waitsForFile, "Done."], { settings: { sandbox } });
    await until(() => run.read("starts"));
    const pids = await run.pids();
    expect(pids).not.toEqual([]);

    const loseRival = new Owners(platform.store, "rival").vouch(run.runId, 2);
    await append(platform, run.runId, {
      type: "run.claimed",
      data: { epoch: 2, workerId: "rival", host: "h", pid: 1 },
    });
    if (isTold) platform.journal.nudge({ kind: "run", id: run.runId });
    await until(() => !pids.some(isRunning));
    expect((await stint.events(run.runId)).at(-1)).toMatchObject({ type: "run.claimed", data: { epoch: 2 } });

    // Only an item that was never acknowledged can bring the run a third owner.
    loseRival();
    expect(await run.ending()).toMatchObject({ status: "completed" });
    expect((await run.all("run.claimed")).map(({ epoch }) => epoch)).toEqual([1, 2, 3]);
    expect(await run.all("tool.completed")).toMatchObject([{ lost: true }]);
    expect(run.read("starts")).toBe("started\n");
  },
);

test("a step that fails once its owner is replaced parks nothing", async ({ lab }) => {
  const stint = await lab.stint();
  const { platform } = stint;
  const [asked, thawed] = [gate(), gate()];
  vi.spyOn(platform.models, "open").mockImplementationOnce(async () => {
    asked.open();
    await thawed.opened;
    throw new Error("The new owner has finished, and its key is gone.");
  });
  const park = vi.spyOn(platform.parking, "park");
  const run = await lab.start(stint, ["Done."]);
  await asked.opened;

  await append(platform, run.runId, { type: "run.claimed", data: { epoch: 2, workerId: "rival", host: "h", pid: 1 } });
  platform.journal.nudge({ kind: "run", id: run.runId });
  // Time for the owner to read of its rival, which nothing outside it shows.
  await pause(300);
  thawed.open();

  expect(await run.ending()).toMatchObject({ status: "completed" });
  expect(park).not.toHaveBeenCalled();
});

test("each waking is a work item of its own, and an earlier one that comes again claims nothing", async ({ lab }) => {
  const stint = await lab.stint({ except: ["worker"] });
  const run = await lab.start(stint, [waitsForFile, "Done."]);
  await run.pause();
  await lab.add(stint, "worker");
  await run.reaches("run.waiting");
  await untilDrained(stint.platform, "worker");
  await run.resume();
  await until(() => run.read("starts"));

  const first = (await stint.published(run.where.workspace)).find(({ type }) => type === "run.requested")!;
  await stint.platform.store.client.publish(eventSubject(first.workspace, first.type), JSON.stringify(first));
  await until(async () => {
    const { waiting, held } = await queueOf(stint.platform, "worker");
    return waiting === 0 && held === 1;
  });
  run.write("go");

  expect(await run.ending()).toMatchObject({ status: "completed" });
  expect(await run.all("run.woken")).toMatchObject([{ item: 2 }]);
  expect(await run.all("run.claimed")).toHaveLength(2);
});

test("a read-only call is repeated after a crash, and so is a model call", async ({ lab }) => {
  const stint = await lab.stint({ except: ["worker"] });
  const look = (run: () => Promise<string>) => [
    { name: "look", description: "", input: z.object({}), readOnly: true, run },
  ];
  const run = await lab.start(stint, (request, index) =>
    request.replies === 0 ? call("look") : index === 1 ? { fault: "silence" } : "Done.",
  );
  const stuck = gate();
  const first = await lab.add(stint, "worker", { tools: look(() => stuck.opened.then(() => "too late")) });
  lab.afterwards(stuck.open);
  await run.reaches("tool.started");
  await cutOff(first);
  const second = await lab.add(stint, "worker", { tools: look(async () => "seen") });
  await until(() => run.model.requests.length === 2);
  await run.reaches("tool.completed");
  await cutOff(second);
  await lab.add(stint, "worker", { tools: look(async () => "seen twice") });

  expect(await run.ending()).toMatchObject({ status: "completed", turns: 2 });
  const [, lost, repeated] = run.model.requests;
  expect(repeated?.last.text).toBe("seen");
  expect(repeated?.raw).toBe(lost?.raw);
});

test("a process takes only as many items as it has room for", async ({ lab }) => {
  const { nats, platform } = await lab.store();
  await publishItems(platform, 50);

  const small = await hoard(lab, platform, 1);
  await until(() => small.length === 1);
  expect(await queueOf(platform, "test")).toMatchObject({ waiting: 49, held: 1 });

  const large = await hoard(lab, await lab.platform(nats), 100);
  await until(() => large.length === 49);
  expect(small).toEqual([1]);
});

test("more than a thousand items can be held past the lease, and none goes to another process", async ({ lab }) => {
  const { nats, platform } = await lab.store();
  await publishItems(platform, 1200);

  const held = await hoard(lab, platform, 1200);
  await until(() => held.length === 1200);
  const rival = await hoard(lab, await lab.platform(nats), 10);
  await pause(LEASE_MS + 1000);

  expect(rival).toEqual([]);
  const { config } = await platform.store.manager.consumers.info(EVENTS_STREAM, "stint-test");
  expect(config).toMatchObject({ max_deliver: -1, max_ack_pending: -1 });
});

test("a run that no worker can read shows as parked, holds up no other, and goes on once mended", async ({ lab }) => {
  const stint = await lab.stint({ except: ["worker"] });
  const { store, parking } = stint.platform;
  const broken = await lab.start(stint, ["Done."]);
  const { stream, subject } = addressOf({ kind: "run", id: broken.runId }, store.partitions);
  const { seq } = await store.client.publish(subject, "not a commit");
  await lab.add(stint, "worker", { maxRuns: 1 });
  const parked = async () => (await parking.list("worker")).map(({ entity }) => entity);

  expect(await (await lab.start(stint, ["Done."])).ending()).toMatchObject({ status: "completed" });
  expect(await parked()).toEqual([`run.${broken.runId}`]);

  await store.manager.streams.deleteMessage(stream, seq);
  expect(await broken.ending()).toMatchObject({ status: "completed" });
  await until(async () => (await parked()).length === 0);
});
