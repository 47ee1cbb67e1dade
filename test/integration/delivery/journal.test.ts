import { randomBytes } from "node:crypto";
import { errors } from "@nats-io/transport-node";
import { expect, vi } from "vitest";
import { addressOf } from "../../../infra/journal/address.ts";
import { stamp } from "../../../infra/journal/commit.ts";
import { catchUp } from "../../../infra/journal/folded.ts";
import { FencedError, OwnedLog } from "../../../infra/journal/owned-log.ts";
import { journalStream } from "../../../infra/nats/store.ts";
import type { Platform } from "../../../infra/platform.ts";
import type { Entity } from "../../../schemas/events/entities.ts";
import type { NewRunEvent } from "../../../schemas/events/run.ts";
import { startNats } from "../../support/servers.ts";
import { append, count, origin, test, until } from "./support.ts";

const run = { kind: "run", id: "one" } as const;
const note = (text: string): NewRunEvent => ({ type: "advice.given", data: { kind: "loop", text } });

/** Folds a journal into the texts of its events. */
const texts: Entity<"run", string[]> = {
  kind: "run",
  initial: [],
  evolve: (state, { type, data }) => [...state, "text" in data ? data.text : type],
};

const textsOf = async ({ journal }: Platform, id: string = run.id) => (await catchUp(journal, texts, id)).state;

function own({ journal }: Platform) {
  const claimed = { state: [], seq: 0, commits: 0 };
  const isFenced = (state: string[]) => state.includes("run.claimed");
  return new OwnedLog(journal, { entity: texts, id: run.id, origin, claimed, isFenced, onChange() {} });
}

/** The next message on such a subject is stored, and its writer is told that it timed out. */
function loseOneAcknowledgement({ store }: Platform, prefix: string, meanwhile = async () => {}) {
  const request = store.requests.publish.bind(store.requests);
  const spy = vi.spyOn(store.requests, "publish").mockImplementation(async (subject, ...rest) => {
    const answer = await request(subject, ...rest);
    if (!subject.startsWith(prefix)) return answer;
    spy.mockRestore();
    await meanwhile();
    throw new errors.TimeoutError();
  });
}

test("writers that lose their server three times store each commit once", async ({ lab }) => {
  const { nats, platform } = await lab.store();
  let [stored, isWriting] = [0, true];
  const writers = count(20).map(async (writer) => {
    const written: string[] = [];
    for (let seq: number | undefined = 0; isWriting; stored++) {
      written.push(`${written.length}`);
      const events = stamp("run", [note(written.at(-1)!)]);
      seq = await platform.journal.append({ kind: "run", id: `w${writer}` }, origin, events, seq!);
      expect(seq).toBeDefined();
    }
    return written;
  });
  for (const _ of count(3)) {
    const before = stored;
    await until(() => stored > before + 100);
    await nats.kill();
    await nats.restart();
  }
  isWriting = false;

  for (const [writer, written] of (await Promise.all(writers)).entries())
    expect(await textsOf(platform, `w${writer}`)).toEqual(written);
});

test("a writer recognises its own commit after a lost acknowledgement, also behind a later one", async ({ lab }) => {
  const { platform } = await lab.store();
  loseOneAcknowledgement(platform, "stint.journal.", () => platform.journal.send(run, origin, [note("later")]));

  expect(await append(platform, run.id, note("mine"))).toBe(1);
  expect(await textsOf(platform)).toEqual(["mine", "later"]);
});

test("of rivals with the very same events only one is told that it won", async ({ lab }) => {
  const { platform } = await lab.store();
  const events = stamp("run", [note("same")]);

  const seqs = await Promise.all(count(10).map(() => platform.journal.append(run, origin, events, 0)));

  expect(seqs.filter((seq) => seq !== undefined)).toEqual([1]);
  const stored = await platform.store.manager.streams.getMessage(addressOf(run, 4).stream, { seq: 1 });
  expect(stored?.header.has("Nats-Msg-Id")).toBe(false);
});

test("commands get past a busy owner, which takes them in and loses nothing of its own", async ({ lab }) => {
  const { nats, platform } = await lab.store();
  const sender = await lab.platform(nats);
  const log = own(platform);
  const commands = count(30).map((index) => `command ${index}`);
  const steps: string[] = [];

  let isSending = true;
  const working = (async () => {
    for (; isSending; await log.stored()) log.record([note(`step ${steps.push(`step ${steps.length + 1}`)}`)]);
  })();
  for (const text of commands) await sender.journal.send(run, origin, [note(text)]);
  isSending = false;
  await working;
  log.refresh();
  await log.stored();

  expect(log.state).toEqual(await textsOf(platform));
  expect(log.state.filter((text) => text.startsWith("command"))).toEqual(commands);
  expect(log.state.filter((text) => text.startsWith("step"))).toEqual(steps);
});

test("an owner writes nothing after a newer claim", async ({ lab }) => {
  const { platform } = await lab.store();
  const log = own(platform);
  log.record([note("before")]);
  await log.stored();
  await append(platform, run.id, { type: "run.claimed", data: { epoch: 2, workerId: "rival", host: "h", pid: 1 } });

  log.record([note("after")]);

  await expect(log.stored()).rejects.toThrow(FencedError);
  expect(() => log.record([note("again")])).toThrow(FencedError);
  expect(await textsOf(platform)).toEqual(["before", "run.claimed"]);
});

test.for([
  { name: "one event of 5 MB", sizes: [5_000_000] },
  { name: "small events that add up to 3 MB", sizes: count(30).map(() => 100_000) },
  { name: "an event just under the message limit", sizes: [2 ** 20 - 300] },
])("a commit of $name is stored whole, and its message stays small", async ({ sizes }, { lab }) => {
  const { platform } = await lab.store({ partitions: 1 });
  const written = sizes.map((size) => randomBytes(size / 2).toString("hex"));
  const log = own(platform);

  for (const text of written) log.record([note(text)]);
  await log.stored();

  expect((await textsOf(platform)).join() === written.join()).toBe(true);
  const { state } = await platform.store.manager.streams.info(journalStream(0));
  expect(state.messages).toBe(1);
  expect(state.bytes).toBeLessThan(1000);
});

test("a blob whose chunks the client deleted after a failed put is stored again", async ({ lab }) => {
  const { platform } = await lab.store();
  const bytes = randomBytes(300_000);
  const name = await platform.blobs.put("run.one", bytes);
  await platform.store.manager.streams.purge("OBJ_STINT_BLOBS", { filter: "$O.STINT_BLOBS.C.>" });
  await expect(platform.blobs.get(name)).rejects.toThrow("is missing from the object store");

  loseOneAcknowledgement(platform, "$O.STINT_BLOBS.M.");
  expect(await platform.blobs.put("run.one", bytes)).toBe(name);

  expect(bytes.equals(await platform.blobs.get(name))).toBe(true);
});

test("a follower misses and repeats nothing when its server is killed", async ({ lab }) => {
  const { nats, platform } = await lab.store();
  const following = platform.journal.follow(run, 0);
  lab.afterwards(() => following.return(undefined));

  for (const text of ["a", "b", "c"]) {
    await platform.journal.send(run, origin, [note(text)]);
    expect((await following.next()).value.events).toMatchObject([{ data: { text } }]);
    await nats.kill();
    await nats.restart();
  }
});

test("processes that make the store at once agree on one partition count", async ({ lab }) => {
  const nats = await lab.keep(startNats());

  const platforms = await Promise.all([2, 3, 5, 7].map((partitions) => lab.platform(nats, { partitions })));

  const { id, partitions, manager } = platforms[0]!.store;
  for (const { store } of platforms) expect([store.id, store.partitions]).toEqual([id, partitions]);
  const streams = await manager.streams.names("stint.journal.>").next();
  expect(streams.sort()).toEqual(count(partitions).map(journalStream));
});

test("replicas on a single server are refused, not waited for", async ({ lab }) => {
  await expect(lab.store({ replicas: 3 })).rejects.toThrow("A single NATS server cannot keep 3 replicas");
});

test("updates from several processes all count", async ({ lab }) => {
  const { nats, platform } = await lab.store();
  const platforms = [platform, await lab.platform(nats), await lab.platform(nats)];

  const next = (state: string[]) => [note(`${state.length}`)];
  await Promise.all(
    platforms.flatMap(({ entities }) => count(20).map(() => entities.update(texts, run.id, origin, next))),
  );

  expect(await textsOf(platform)).toEqual(count(60).map(String));
});

test("a long journal is loaded from its snapshot, unless the snapshot has another name", async ({ lab }) => {
  const { nats, platform } = await lab.store();
  const snapshotted = { ...texts, snapshotName: "texts-1" };
  for (const index of count(210)) await platform.entities.update(snapshotted, run.id, origin, () => [note(`${index}`)]);
  const { entities } = await lab.platform(nats);

  for (const [snapshotName, folded] of [
    ["texts-1", 10],
    ["texts-2", 210],
  ] as const) {
    const evolve = vi.fn(texts.evolve);
    expect(await entities.load({ ...texts, evolve, snapshotName }, run.id)).toEqual(count(210).map(String));
    expect(evolve).toHaveBeenCalledTimes(folded);
  }
});
