import { errors } from "@nats-io/transport-node";
import { expect, vi } from "vitest";
import { pause } from "../../../infra/async/pause.ts";
import { addressOf } from "../../../infra/journal/address.ts";
import { stamp } from "../../../infra/journal/commit.ts";
import { pack } from "../../../infra/journal/pack.ts";
import type { Platform } from "../../../infra/platform.ts";
import { EVENTS_STREAM } from "../../../schemas/events/public.ts";
import { startRelay } from "../../../services/relay/relay.ts";
import { append, count, origin, publicEvents, test, timerSet, until } from "./support.ts";

/** What a consumer gets that passes over ids it has seen. */
async function timersOf(platform: Platform, entity?: string) {
  const byId = new Map((await publicEvents(platform)).map((event) => [event.id, event]));
  return [...byId.values()].filter(({ subject }) => subject === (entity ?? subject)).map(({ data }) => data.timerId);
}

test("copies that come and go, and a killed server, leave each entity's events whole and in order", async ({ lab }) => {
  const { nats, platform } = await lab.store();
  const [first, second] = [await lab.platform(nats), await lab.platform(nats)];
  for (const copy of [first, second]) await lab.keep(startRelay(copy));
  const expected = count(30).map(String);

  const writing = count(8).map(async (entity) => {
    let seq: number | undefined = 0;
    for (const timerId of expected) {
      const events = stamp("run", [timerSet(timerId)]);
      seq = await platform.journal.append({ kind: "run", id: `e${entity}` }, origin, events, seq!);
      if (entity > 0) continue;
      if (timerId === "10") await first.store.connection.close();
      if (timerId === "20") await nats.kill().then(() => nats.restart());
      if (timerId === "25") await lab.keep(startRelay(await lab.platform(nats)));
    }
  });
  await Promise.all(writing);

  await until(async () => (await timersOf(platform)).length === 8 * 30);
  for (const entity of count(8)) expect(await timersOf(platform, `e${entity}`)).toEqual(expected);
});

test("an event that is published again is the same document", async ({ lab }) => {
  const { platform } = await lab.store({ partitions: 1 });
  await append(platform, "a", timerSet("a1"), timerSet("a2"));
  const relay = await lab.keep(startRelay(platform));
  await until(async () => (await platform.checkpoints.get("relay", 0)) === 1);
  await relay.stop();
  const once = await publicEvents(platform);

  const { streams } = platform.store.manager;
  await streams.purge("KV_STINT_CHECKPOINTS");
  await streams.delete(EVENTS_STREAM);
  await streams.add({ name: EVENTS_STREAM, subjects: ["stint.events.>"] });
  await lab.keep(startRelay(platform));

  await until(async () => (await publicEvents(platform)).length === 2);
  expect(await publicEvents(platform)).toEqual(once);
});

test.for([
  { answer: "times out", give: () => Promise.reject(new errors.TimeoutError()) },
  {
    answer: "is called a duplicate of one not yet stored",
    give: async () => 0,
  },
])("neither the checkpoint nor a later event passes a publish that $answer", async ({ give }, { lab }) => {
  const { platform } = await lab.store({ partitions: 1 });
  const { requests } = platform.store;
  const publish = requests.publish.bind(requests);
  const holdingUp = vi
    .spyOn(requests, "publish")
    .mockImplementation((subject, body, options) =>
      typeof body === "string" && body.includes('"a1"') ? give() : publish(subject, body, options),
    );
  await append(platform, "a", timerSet("a1"));
  await append(platform, "a", timerSet("a2"));
  await append(platform, "b", timerSet("b1"));
  await lab.keep(startRelay(platform));
  await pause(1200);

  expect(await timersOf(platform, "a")).toEqual([]);
  expect(await platform.checkpoints.get("relay", 0)).toBe(0);

  holdingUp.mockRestore();
  await until(async () => (await platform.checkpoints.get("relay", 0)) === 3);
  expect(await timersOf(platform, "a")).toEqual(["a1", "a2"]);
});

test("an event that the stream refuses is parked with its entity's later ones, and retried in order", async ({
  lab,
}) => {
  const { platform } = await lab.store({ partitions: 1 });
  const { streams } = platform.store.manager;
  const long = "x".repeat(5000);
  await streams.update(EVENTS_STREAM, { max_msg_size: 2000 });
  await lab.keep(startRelay(platform));
  await append(platform, "a", timerSet(long));
  await append(platform, "a", timerSet("a2"));
  await append(platform, "b", timerSet("b1"));
  await until(async () => (await platform.checkpoints.get("relay", 0)) === 3);
  expect(await timersOf(platform)).toEqual(["b1"]);
  expect(await platform.parking.list()).toMatchObject([{ service: "relay", entity: "run.a", seq: 1 }, { seq: 2 }]);

  await streams.update(EVENTS_STREAM, { max_msg_size: -1 });
  await platform.parking.requestRetry();

  await until(async () => (await platform.parking.list()).length === 0);
  expect(await timersOf(platform)).toEqual(["b1", long, "a2"]);
});

test.for([
  { name: "is not packed", body: "{}", error: /no commit of Stint's/ },
  { name: "is not JSON", body: pack("{"), error: /JSON/ },
  {
    name: "holds an event of a later release",
    body: pack(
      JSON.stringify({ v: 1, id: "x", ...origin, events: [{ type: "run.teleported", at: new Date(), data: {} }] }),
    ),
    error: /knows no run event run.teleported/,
  },
])("a commit that $name is parked, and others are relayed", async ({ body, error }, { lab }) => {
  const { platform } = await lab.store({ partitions: 1 });
  await platform.store.client.publish(addressOf({ kind: "run", id: "a" }, 1).subject, body);
  await append(platform, "b", timerSet("b1"));

  await lab.keep(startRelay(platform));

  await until(async () => (await timersOf(platform)).includes("b1"));
  expect(await platform.parking.list()).toMatchObject([{ entity: "run.a", error: expect.stringMatching(error) }]);
});
