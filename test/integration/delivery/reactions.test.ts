import { expect } from "vitest";
import { pause } from "../../../infra/async/pause.ts";
import { startReactor } from "../../../infra/nats/reactor.ts";
import type { Platform } from "../../../infra/platform.ts";
import { eventSubject } from "../../../schemas/events/public.ts";
import { startRelay } from "../../../services/relay/relay.ts";
import { startScheduler } from "../../../services/scheduler/scheduler.ts";
import { bash, neverStops } from "../../support/stint.ts";
import { append, type Lab, publicEvents, queueOf, test, timerSet, until, untilDrained } from "./support.ts";

/** Longer than all the attempts at an event that keeps failing. */
const PAST_ALL_ATTEMPTS_MS = 5000;

/** A service that notes the timers it has handled, after `work` has succeeded for them. */
async function react(lab: Lab, platform: Platform, work: (timerId: string) => unknown = () => {}) {
  const handled: string[] = [];
  const service = await lab.keep(
    startReactor("test", platform, {
      async "timer.set"({ data: { timerId } }) {
        await work(timerId);
        handled.push(timerId);
      },
    }),
  );
  return { handled, service };
}

async function relayedStore(lab: Lab) {
  const { nats, platform } = await lab.store();
  await lab.keep(startRelay(platform));
  return { nats, platform };
}

test("a failing event is parked with its entity's later ones, outlives a restart, and is retried in order", async ({
  lab,
}) => {
  const { nats, platform } = await relayedStore(lab);
  const first = await react(lab, platform, (timerId) => {
    if (timerId === "a1") throw new Error("No such agent");
  });
  await append(platform, "a", timerSet("a1"), timerSet("a2"));
  await append(platform, "b", timerSet("b1"));
  await until(async () => (await platform.parking.list()).length === 2);
  await first.service.stop();
  expect(first.handled).toEqual(["b1"]);

  const second = await react(lab, await lab.platform(nats));
  await append(platform, "a", timerSet("a3"));
  await until(async () => (await platform.parking.list()).length === 3);
  expect(await platform.parking.list()).toMatchObject([
    { service: "test", entity: "run.a", type: "timer.set", error: "No such agent" },
    { error: "An earlier event of this entity is parked." },
    { error: "An earlier event of this entity is parked." },
  ]);
  expect(second.handled).toEqual([]);

  expect(await platform.parking.requestRetry()).toBe(3);
  await until(async () => (await platform.parking.list()).length === 0);
  await append(platform, "a", timerSet("a4"));
  await until(() => second.handled.length === 4);
  expect(second.handled).toEqual(["a1", "a2", "a3", "a4"]);
});

test("messages that are no events are parked, and stop neither the dispatcher nor the worker", async ({ lab }) => {
  const stint = await lab.stint();
  const { store, parking } = stint.platform;
  await (await lab.start(stint, ["Done."])).ending();
  const real = await until(async () =>
    (await publicEvents(stint.platform)).find(({ type }) => type === "AgentRunCompleted"),
  );
  for (const body of ["{", JSON.stringify({ ...real, subject: "a b.*>", data: null })])
    await store.client.publish(eventSubject("acme", "AgentRunCompleted"), body);

  expect(await (await lab.start(stint, ["Done."])).ending()).toMatchObject({ status: "completed" });

  await until(async () => (await parking.list("dispatcher")).length === 2);
  const { checks } = await stint.client.call("GET /v1/server/checks", {});
  expect(checks.find(({ name }) => name === "parked")).toMatchObject({
    state: "failed",
    detail: expect.stringMatching(/stint doctor --retry-parked\n[^]*dispatcher: AgentRunCompleted of run\.a b/),
  });
});

test("an outage of NATS parks nothing", async ({ lab }) => {
  const { nats, platform } = await relayedStore(lab);
  let outage: Promise<void> | undefined;
  const { handled } = await react(lab, platform, async () => {
    await (outage ??= nats.kill());
    await platform.store.probe();
  });
  await append(platform, "a", timerSet("a1"));
  await until(() => outage !== undefined);
  await pause(PAST_ALL_ATTEMPTS_MS);
  await nats.restart();

  await until(() => handled.length > 0);
  expect(await platform.parking.list()).toEqual([]);
});

test("an outage of Postgres parks nothing", async ({ lab }) => {
  const { nats, platform } = await relayedStore(lab);
  const { database } = await lab.platform(nats, { databaseUrl: `postgres:///none?host=${platform.home.root}` });
  let attempts = 0;
  const { handled } = await react(lab, platform, () => ++attempts > 7 || database.selectFrom("stint_runs").execute());

  await append(platform, "a", timerSet("a1"));

  await until(() => handled.length > 0);
  expect(await platform.parking.list()).toEqual([]);
});

test("every event twice, and all once more in reverse, has one effect", async ({ lab }) => {
  const stint = await lab.stint();
  const { client, connection } = stint.platform.store;
  // Only the relay sets headers, so the echo is not echoed.
  const echo = connection.subscribe("stint.events.>", {
    callback(_error, { subject, data, headers }) {
      if (headers) connection.publish(subject, data);
    },
  });
  const script = [bash("echo 1 >> lines"), bash("echo 2 >> lines"), "Done."];
  const run = await lab.start(stint, script, {
    settings: { max_turns: 1, turn_limit_restarts: 2, max_concurrent_runs: 1 },
  });
  const closings = async () => (await stint.events(run.spaceId, "space")).filter(({ type }) => type === "work.closed");
  await until(async () => (await closings()).length > 0);
  echo.unsubscribe();
  const journals = () => Promise.all(["", "-r1", "-r2"].map((suffix) => stint.events(run.runId + suffix)));
  const before = await journals();

  for (const event of (await publicEvents(stint.platform)).reverse())
    await client.publish(eventSubject(event.workspace, event.type), JSON.stringify(event));
  for (const service of ["dispatcher", "worker"]) await untilDrained(stint.platform, service);

  expect(await journals()).toEqual(before);
  expect(await run.ending()).toMatchObject({ status: "completed", turns: 3, restarts: 2 });
  expect(run.model.requests).toHaveLength(3);
  expect(run.read("lines")).toBe("1\n2\n");
  expect(await closings()).toHaveLength(1);
});

test("a stop that comes before the continuation exists creates it as cancelled", async ({ lab }) => {
  const stint = await lab.stint({ except: ["dispatcher", "worker"] });
  const dispatcher = await lab.add(stint, "dispatcher");
  const run = await lab.start(stint, neverStops, { settings: { max_turns: 1, turn_limit_restarts: 1 } });
  await dispatcher.stop();
  await lab.add(stint, "worker");
  await run.reaches("run.restarted");
  await run.stop();
  expect(await stint.events(run.other().runId)).toEqual([]);

  await lab.add(stint, "dispatcher");

  expect(await run.ending()).toMatchObject({ status: "cancelled", restarts: 1 });
  expect(await run.other().all("AgentRunCompleted")).toMatchObject([{ status: "cancelled", own: { turns: 0 } }]);
  expect(run.model.requests).toHaveLength(1);
});

test("a timer outlives its scheduler and its NATS server, and does not fire early", async ({ lab }) => {
  const { nats, platform } = await relayedStore(lab);
  const dueAt = new Date(Date.now() + 2000);
  const scheduler = await lab.keep(startScheduler(platform));
  await append(platform, "a", timerSet("soon", dueAt), timerSet("far", new Date("9999-01-01")));
  await until(async () => (await queueOf(platform, "scheduler")).held > 0);
  await scheduler.stop();
  await nats.kill();
  await nats.restart();

  await lab.keep(startScheduler(await lab.platform(nats)));

  const fired = await until(async () => (await publicEvents(platform)).find(({ type }) => type === "timer.fired"));
  expect(fired.data.timerId).toBe("soon");
  expect(Date.parse(fired.time)).toBeGreaterThanOrEqual(dueAt.getTime());
});
