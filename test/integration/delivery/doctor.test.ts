import { expect } from "vitest";
import { isStoreFull } from "../../../infra/nats/outages.ts";
import { runChecks } from "../../../services/edges/api/queries/checks.ts";
import { startNats } from "../../support/servers.ts";
import { gate } from "../../support/stint.ts";
import { append, count, test, timerSet, until } from "./support.ts";

test("a full store pauses a run, shows in the checks of any process, and lets the run go on once there is room", async ({
  lab,
}) => {
  const nats = await lab.keep(startNats({ maxStoreBytes: 2 ** 21 }));
  const stint = await lab.stint({ env: { STINT_NATS_URL: nats.url } });
  const idle = await lab.platform(nats);
  const { manager, client } = idle.store;
  const reply = gate();
  const run = await lab.start(stint, () => reply.opened.then(() => "Done."));
  await until(() => run.model.requests.length === 1);

  await manager.streams.add({ name: "FILLER", subjects: ["filler"] });
  for (const size of [100_000, 1000, 1]) {
    const takes = () => client.publish("filler", new Uint8Array(size)).then(Boolean, (error) => !isStoreFull(error));
    while (await takes());
  }
  reply.open();
  await until(() => stint.platform.store.outages.current?.storeFull);

  const storage = async () => (await runChecks(idle)).find(({ name }) => name === "storage");
  expect(await storage()).toMatchObject({ state: "failed", detail: expect.stringContaining("The NATS store is full") });
  expect(await stint.show(run.runId)).toMatchObject({ status: "running" });

  await manager.streams.delete("FILLER");
  expect(await run.ending()).toMatchObject({ status: "completed", answer: "Done." });
  expect(run.model.requests).toHaveLength(1);
  expect((await storage())?.state).not.toBe("failed");
  expect(await idle.parking.list()).toEqual([]);
});

test("a NATS server that is away is named, and the disk is still checked", async ({ lab }) => {
  const { nats, platform } = await lab.store();
  await nats.kill();

  expect(await runChecks(platform)).toMatchObject([
    { name: "nats", state: "failed", detail: expect.stringContaining("NATS does not answer") },
    { name: "storage", detail: expect.stringContaining("free on the disk") },
    { name: "sandbox" },
  ]);
});

test("a host with no sandbox gets a warning with the reason", async ({ lab }) => {
  const { platform } = await lab.store();
  const sandboxFor = async () => ({ kind: "none", reason: "Install it." }) as const;

  expect(await runChecks({ ...platform, sandboxFor })).toContainEqual({
    name: "sandbox",
    state: "warning",
    detail: expect.stringMatching(/^None.*Install it\.$/),
  });
});

test("work that waits for a missing service shows, with the command that starts it", async ({ lab }) => {
  const stint = await lab.stint({ except: ["worker"] });
  await (await lab.add(stint, "worker")).stop();
  await lab.start(stint, ["Done."]);

  const worker = async () => (await runChecks(stint.platform)).find(({ name }) => name === "worker");
  await until(async () => (await worker())?.state === "warning");
  expect((await worker())?.detail).toMatch(/^1 events wait.*stint serve --only worker/);
});

test("a relay that is far behind shows", async ({ lab }) => {
  const { platform } = await lab.store();
  await Promise.all(count(1000).map((index) => append(platform, `r${index}`, timerSet("t"))));

  expect(await runChecks(platform)).toContainEqual({
    name: "relay",
    state: "warning",
    detail: "1000 commits wait for the relay",
  });
});
