import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { inflateSync } from "node:zlib";
import { execaSync } from "execa";
import { sql } from "kysely";
import { expect, onTestFinished, test, vi } from "vitest";
import { writeBackup } from "../../infra/backup/backup.ts";
import { cutJournal } from "../../infra/backup/cut.ts";
import { announceBackup } from "../../infra/backup/presence.ts";
import { restoreBackup } from "../../infra/backup/restore.ts";
import { addressOf } from "../../infra/journal/address.ts";
import { stamp } from "../../infra/journal/commit.ts";
import { readBack } from "../../infra/journal/read-back.ts";
import { deleteReplaced, restate } from "../../infra/journal/restate.ts";
import { silentLog } from "../../infra/log.ts";
import { connectNats } from "../../infra/nats/connect.ts";
import { queueDepths } from "../../infra/nats/lag.ts";
import { newId } from "../../infra/new-id.ts";
import { ledgerEntity, ledgerId } from "../../machines/budget/ledger.ts";
import { monthOf } from "../../machines/budget/month.ts";
import { lentBy } from "../../machines/pipeline/context.ts";
import { spaceEntity } from "../../machines/space/space.ts";
import { takeHarmless } from "../../machines/workspace/gate.ts";
import { callerCredentials } from "../../schemas/provider-variables.ts";
import { privateFoldersOf } from "../../services/common/folders.ts";
import { requestPurge } from "../../services/common/purges.ts";
import { purgeExpired } from "../../services/purger/retention.ts";
import { startRuntime } from "../../services/runtime.ts";
import { onLoopback } from "../support/loopback.ts";
import { startNats } from "../support/servers.ts";
import { startSink } from "../support/sink.ts";
import { indexed, newSpace, serving } from "../support/spaces.ts";
import { bash, call, gate, scripted, startedRun, TestStint, useStint } from "../support/stint.ts";
import { streamsWith } from "../support/streams.ts";
import { standInsFor } from "./adapters/stand-in.ts";

const stint = useStint({ postgres: true });

const purge = (runId: string) => stint.client.call("POST /v1/runs/{runId}/purge", { params: { runId } });
const ledgerOf = (workspace: string, { entities } = stint.platform) =>
  entities.load(ledgerEntity, ledgerId(workspace, monthOf(new Date().toISOString())));
const messagesIn = async (spaceId: string) =>
  (await stint.client.call("GET /v1/spaces/{spaceId}/messages", { params: { spaceId }, query: {} })).messages.map(
    ({ text }) => text,
  );

/** Every stream, table and file that has the word. */
async function placesWith(word: string) {
  const { store, database, home } = stint.platform;
  const places = new Set(await streamsWith(store, word));
  for (const { name } of await database.introspection.getTables()) {
    const { rows } = await sql`select 1 from ${sql.table(name)} as t where strpos(t::text, ${word}) > 0`.execute(
      database,
    );
    if (rows.length > 0) places.add(name);
  }
  for (const file of readdirSync(home.root, { recursive: true, withFileTypes: true })) {
    if (!file.isFile()) continue;
    const bytes = readFileSync(join(file.parentPath, file.name));
    const isObject = /objects\/[0-9a-f]{2}$/.test(file.parentPath);
    if ((isObject ? inflateSync(bytes) : bytes).includes(word)) places.add(isObject ? "checkpoints" : "files");
  }
  return [...places].sort();
}

async function restoredFrom(path: string, source: TestStint) {
  const nats = await startNats();
  onTestFinished(() => nats.stop());
  const env = { ...source.env, STINT_HOME: source.newFolder(), STINT_NATS_URL: nats.url };
  await restoreBackup({ path, env });
  const restored = await startRuntime({ env, except: ["api", "projector", "presence-roster"] });
  onTestFinished(() => restored.stop());
  return restored.platform;
}

function repository() {
  const cwd = stint.newFolder();
  execaSync("git", ["init"], { cwd });
  execaSync("git", ["-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "--allow-empty", "-m", "A"], {
    cwd,
  });
  return cwd;
}

test("a purge takes a run's text from everywhere, and leaves its cost and its space's other runs", async () => {
  const [word, sink] = ["xylophone", await startSink()];
  const workspaceSettings = { notify: [{ webhook: sink.url }] };
  const earlier = await stint.run([bash("echo draft > a.txt"), bash("rm a.txt"), "Kept."], {
    prompt: "First.",
    folder: repository(),
    inPlace: false,
    workspaceSettings,
  });
  const { workspace, spaceId } = earlier;
  const inSpace = { workspace, spaceId, folder: undefined, inPlace: undefined };
  const steps = [
    bash(`echo ${word} > b.txt; yes ${word} | head -n 100000`),
    call("task", { prompt: `Help with ${word}.` }),
    call("post_message", { text: `About ${word}.` }),
    bash(`rm b.txt; git push origin ${word}`),
  ];
  const doomed = await stint.start(
    ({ messages, replies }) =>
      messages[0]?.text.includes("Help with")
        ? `A ${word}.`
        : (steps[replies] ?? `The ${word}. ${"Long. ".repeat(100_000)}`),
    { ...inSpace, prompt: `Play the ${word}.` },
  );
  const { runId } = doomed;
  const approvals = async () => (await stint.client.call("GET /v1/approvals", { query: { workspace } })).approvals;
  await expect.poll(approvals, { timeout: 40_000 }).toHaveLength(1);
  await expect(purge(runId)).rejects.toThrow(`stint stop ${runId}`);
  const { approvalId } = (await approvals())[0]!;
  await stint.client.call("POST /v1/approvals/{approvalId}/approve", { params: { approvalId }, body: {} });
  const { report } = await stint.wait(runId);
  await expect.poll(async () => (await ledgerOf(workspace)).runs).toBe(3);
  const ledger = await ledgerOf(workspace);
  await expect
    .poll(() => placesWith(word))
    .toEqual([
      "OBJ_STINT_BLOBS",
      "STINT_EVENTS",
      "STINT_JOURNAL",
      "checkpoints",
      "files",
      "stint_approvals",
      "stint_notices",
      "stint_passages",
      "stint_runs",
    ]);
  await expect(purge(report.runs[0]!.subagents[0]!.runId)).rejects.toThrow(`stint purge ${runId}`);
  const sent = sink.received.length;

  expect(await purge(runId)).toMatchObject({ isFinished: true, laterRunIds: [] });

  await expect.poll(() => placesWith(word)).toEqual([]);
  expect(await placesWith("draft\n")).toContain("checkpoints");
  const { costCents, usage } = report;
  expect(await stint.show(runId)).toMatchObject({ status: "completed", answer: "[purged]", costCents, usage });
  await expect(stint.client.call("POST /v1/runs/{runId}/retry", { params: { runId }, body: {} })).rejects.toThrow(
    "was purged",
  );
  expect(await messagesIn(spaceId)).toEqual(["First.", "Kept.", "[purged]", "[purged]", "[purged]"]);
  expect(await purge(runId)).toMatchObject({ isFinished: true });

  const listed = () => stint.client.call("GET /v1/runs", { query: { workspace } });
  const before = await listed();
  await stint.client.call("POST /v1/server/rebuild", {});
  await expect.poll(listed).toEqual(before);
  expect(await ledgerOf(workspace)).toEqual(ledger);
  expect(await stint.platform.parking.list()).toEqual([]);
  expect(sink.received.length).toBeLessThanOrEqual(sent + 1);

  const next = await stint.run(["Next."], inSpace);
  expect(JSON.stringify(next.model.requests)).toContain("Kept.");
  expect(await placesWith(word)).toEqual([]);
  expect(await purge(earlier.runId)).toMatchObject({ laterRunIds: [next.runId] });
});

test("a purge keeps the checkpoints of a space that borrows the copy, and reads no other space", async () => {
  const { entities } = stint.platform;
  const owner = await stint.run(["Lent."], { folder: repository(), inPlace: false });
  const { workspace } = owner;
  const stranger = await stint.run(["Apart."], { workspace });
  const place = lentBy(owner.spaceId, (await entities.load(spaceEntity, owner.spaceId)).place!);
  const spaceId = newId("space");
  await entities.update(spaceEntity, spaceId, { workspace, correlationId: spaceId }, () => [
    { type: "space.created", data: { workspace, place } },
  ]);
  const inSpace = { workspace, spaceId, folder: undefined, inPlace: undefined };
  const step = await stint.run(["Step."], inSpace);
  await stint.run([bash("echo keep'sake' > a.txt"), bash("rm a.txt"), "Later."], inSpace);
  await Promise.all([purge(step.runId), purge(stranger.runId)]);
  const read = vi.spyOn(stint.platform.journal, "read");
  onTestFinished(() => read.mockRestore());

  expect(await purge(owner.runId)).toMatchObject({ isFinished: true });

  expect(read.mock.calls.map(([{ id }]) => id)).not.toContain(stranger.spaceId);
  expect(await placesWith("keepsake")).toContain("checkpoints");
});

test("a fork that is at work keeps the images of its purged original", async () => {
  const folder = repository();
  const pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==";
  writeFileSync(join(folder, "shot.png"), pixel, "base64");
  const original = await stint.run([call("read", { path: "shot.png" }), "Seen."], { folder, inPlace: false });
  const held = gate();
  const model = await scripted((_request, index) => (index === 0 ? held.opened.then(() => bash("true")) : "Again."));
  const body = { turn: 1, credentials: callerCredentials(model.env) };
  const fork = startedRun(
    await stint.client.call("POST /v1/runs/{runId}/forks", { params: { runId: original.runId }, body }),
  );
  await expect.poll(() => model.requests).toHaveLength(1);

  await purge(original.runId);
  held.open();

  expect((await stint.wait(fork.run.runId)).report.answer).toBe("Again.");
  const owners: string[] = [];
  for await (const { name } of stint.platform.blobs.list()) owners.push(name.split("/")[0]!);
  expect(owners).toContain(`run.${fork.run.runId}`);
  expect(owners).not.toContain(`run.${original.runId}`);
});

test("a purge takes its messages' embeddings, also those that are being made, and keeps the others", async () => {
  const held = gate();
  const asked: string[][] = [];
  const endpoint = await onLoopback(
    serving(async (request) => {
      const { input } = (await request.json()) as { input: string[] };
      if (asked.push(input) === 2) await held.opened;
      return Response.json({ data: input.map((text) => ({ embedding: [1, /oboe/.test(text) ? 7 : 0] })) });
    }),
  );
  const space = await newSpace(stint);
  const { workspace, spaceId } = space;
  await stint.configure(workspace, { embedding_model: "openai/small" });
  const search = async () => {
    const model = await scripted([call("get_messages", { query: "music" }), "Found."]);
    const credentials = callerCredentials({ ...model.env, OPENAI_BASE_URL: `${endpoint.url}/v1` });
    return stint.start([], { ...space, credentials });
  };
  const embedded = async () => {
    const table = stint.platform.database.selectFrom("stint_embeddings").select(["number", "vector"]);
    const rows = await table.where("owner", "=", `space.${spaceId}`).orderBy("number").execute();
    return rows.map(({ number, vector }) => `${number} ${vector[1] === 7 ? "oboe" : "other"}`);
  };
  await stint.run(["Kept."], space);
  const early = await stint.run(["An oboe."], { ...space, prompt: "Play the oboe." });
  await indexed(stint, space, 4);
  await stint.wait((await search()).runId);
  expect((await embedded()).slice(0, 4)).toEqual(["1 other", "2 other", "3 oboe", "4 oboe"]);
  const late = await stint.run(["Another oboe."], { ...space, prompt: "Play the oboe again." });
  await indexed(stint, space, 8);
  const searching = await search();
  await expect.poll(() => asked[1]).toContain("Another oboe.");

  await purge(early.runId);
  await purge(late.runId);
  await expect.poll(() => placesWith("oboe")).not.toContain("stint_passages");
  held.open();
  await stint.wait(searching.runId);

  expect((await embedded()).join()).not.toContain("oboe");
  expect(await embedded()).toEqual(expect.arrayContaining(["1 other", "2 other", "6 other"]));
});

test("an outside agent's log goes at once, and its transcripts when the space's other runs are over", async () => {
  const { run, start } = standInsFor(stint, "claude-code");
  const keepsAll: Parameters<typeof run>[0] = async ({ claude, fs }) => {
    const task = await claude.prompt();
    console.error(task);
    for (const folder of [process.env.HOME, process.env.TMPDIR])
      if (folder?.includes("/private/")) fs.appendFileSync(`${folder}/transcripts`, task);
    while (task.includes("Wait.") && !fs.existsSync("go")) await new Promise((resolve) => setTimeout(resolve, 50));
    claude.result("Done.");
  };
  const earlier = await run(keepsAll, { prompt: "First." });
  const { workspace, spaceId } = earlier;
  const inSpace = { workspace, spaceId, folder: undefined, inPlace: undefined };
  const doomed = await run(keepsAll, { ...inSpace, prompt: "Play the tuba." });
  const [keptLog, log] = [earlier, doomed].map(({ report }) => report.runs[0]!.logPath!) as [string, string];
  await expect.poll(() => readFileSync(log, "utf8")).toContain("tuba");
  const transcripts = join(privateFoldersOf(stint.platform.home, spaceId).home, "transcripts");
  const busy = await start(keepsAll, { ...inSpace, prompt: "Wait." });
  await expect.poll(() => readFileSync(transcripts, "utf8")).toContain("Wait.");

  const purging = purge(doomed.runId);

  await expect.poll(() => existsSync(log)).toBe(false);
  expect(readFileSync(transcripts, "utf8")).toContain("Wait.");
  writeFileSync(earlier.path("go"), "");
  expect(await busy.ending()).toMatchObject({ status: "completed" });
  expect(await purging).toMatchObject({ isFinished: true, laterRunIds: [busy.runId] });
  expect([existsSync(transcripts), existsSync(keptLog)]).toEqual([false, true]);
  await purge(busy.runId);
  await expect.poll(() => placesWith("tuba")).toEqual([]);
});

test("a ticket loses its run's summary, and keeps its own words", async () => {
  const [word, workspace] = ["zeppelin", newId("ws")];
  const model = await scripted([`Built a ${word}.`]);
  await stint.configure(workspace, { agents: { coder: { model: "anthropic/claude-sonnet-4-5" } } }, repository());
  const body = { workspace, title: "Build something", assignee: "coder", credentials: callerCredentials(model.env) };
  const { ticketId } = await stint.client.call("POST /v1/tickets", { body });
  const ticket = () => stint.client.call("GET /v1/tickets/{ticketId}", { params: { ticketId } });
  await expect.poll(ticket).toMatchObject({ status: "done" });
  const before = await ticket();

  await purge(before.runs[0]!.runId);

  await expect.poll(() => placesWith(word)).toEqual([]);
  expect(await ticket()).toEqual({ ...before, summary: "[purged]" });
});

test("a purge waits for a backup, and goes on in the store that is restored from it", async () => {
  const { workspace, spaceId, runId } = await stint.run(["A quokka."]);
  await expect.poll(() => messagesIn(spaceId)).toHaveLength(2);
  const backup = await connectNats(stint.nats.url, silentLog);
  await announceBackup(backup);
  await requestPurge(stint.platform, spaceId, [runId], { workspace, correlationId: spaceId });
  const path = join(stint.newFolder(), "backup");
  await writeBackup(stint.platform.home, stint.env, path);
  expect((await stint.show(runId)).answer).toBe("A quokka.");
  await backup.close();
  await expect.poll(() => placesWith("quokka")).toEqual([]);

  const restored = await restoredFrom(path, stint);
  const { entities, parking } = restored;
  await expect
    .poll(() => entities.load(spaceEntity, spaceId))
    .toMatchObject({ purging: [], recent: [{ text: "[purged]" }, { text: "[purged]" }] });
  expect(await ledgerOf(workspace, restored)).toEqual(await ledgerOf(workspace));
  expect(await parking.list()).toEqual([]);
});

test("a restore closes a purge's gaps, and each commit still names the one before it", async () => {
  const { store, journal, home } = stint.platform;
  const entities = Array.from(
    { length: store.partitions + 1 },
    () => ({ kind: "standing", id: newId("standing") }) as const,
  );
  const partitions = entities.map((entity) => addressOf(entity, store.partitions).partition);
  const shared = partitions.find((partition, index) => partitions.indexOf(partition) < index);
  const [purged, kept] = entities.filter((_, index) => partitions[index] === shared);
  for (const entity of [purged!, kept!]) {
    let seq = 0;
    for (const runId of ["first", "second", "third"]) {
      const events = stamp("standing", [{ type: "run.unheld", data: { runId } }]);
      seq = (await journal.append(entity, { workspace: "gaps", correlationId: runId }, events, seq))!;
    }
  }
  await deleteReplaced(store, purged!, await restate(journal, purged!, (history) => history));
  const path = join(stint.newFolder(), "backup");
  await writeBackup(home, stint.env, path);

  const causes: string[] = [];
  for await (const { origin } of readBack(await restoredFrom(path, stint), kept!))
    if (causes.push(origin.correlationId) > 3) break;

  expect(causes).toEqual(["third", "second", "first"]);
});

test("a purge that is cut short leaves the start of a history, with its first cause", async () => {
  const { store, journal } = stint.platform;
  const entity = { kind: "standing", id: newId("standing") } as const;
  let seq = 0;
  for (const runId of ["first", "second", "third"]) {
    const events = stamp("standing", [{ type: "run.unheld", data: { runId } }]);
    seq = (await journal.append(entity, { workspace: "cut", correlationId: runId }, events, seq))!;
  }
  const purgeOnce = async () => deleteReplaced(store, entity, await restate(journal, entity, (history) => history));
  const causes = async () => {
    const found: string[] = [];
    for await (const { origin, restates } of journal.read(entity))
      found.push(restates ? `all from ${origin.correlationId}` : origin.correlationId);
    return found;
  };
  const { streams } = store.manager;
  const deleteMessage = streams.deleteMessage.bind(streams);
  vi.spyOn(streams, "deleteMessage").mockImplementationOnce(deleteMessage).mockRejectedValueOnce(new Error("Crash."));

  await expect(purgeOnce()).rejects.toThrow("Crash.");
  expect(await causes()).toEqual(["first", "second", "all from first"]);
  await purgeOnce();
  expect(await causes()).toEqual(["all from first"]);
});

test("a run in a long back-off wakes in the store that is restored", async () => {
  const source = await new TestStint().open();
  onTestFinished(() => source.close());
  const { spaceId, workspace, model } = await source.start([{ status: 429, headers: { "retry-after": "8" } }, "Woke."]);
  // Only the scheduler's place in its queue then says that the timer is still to come.
  const typesOf = async () => (await source.published(workspace)).map(({ type }) => type);
  await expect.poll(typesOf).toContain("timer.set");
  await expect
    .poll(() => queueDepths(source.platform.store))
    .toContainEqual(expect.objectContaining({ service: "scheduler", waiting: 0, held: 1 }));
  const { home } = source.platform;
  await source.runtime.stop();
  const path = join(source.newFolder(), "backup");
  await writeBackup(home, source.env, path);

  expect(model.requests).toHaveLength(1);

  const { entities } = await restoredFrom(path, source);

  await expect
    .poll(() => entities.load(spaceEntity, spaceId), { timeout: 30_000 })
    .toMatchObject({ recent: [{}, { text: "Woke." }] });
});

test("retention_days purges only what ended that long ago, and only once it is applied", async () => {
  const { workspace, runId } = await stint.run(["Old."]);
  const held = gate();
  const open = await stint.start(() => held.opened.then(() => "Late."), { workspace });
  const sweep = (days: number) => purgeExpired(stint.platform, workspace, Date.now() + days * 86_400_000);
  const requests = async () => (await stint.published(workspace)).filter(({ type }) => type === "PurgeRequested");
  await expect
    .poll(async () => (await stint.client.call("GET /v1/runs", { query: { workspace } })).runs)
    .toHaveLength(2);
  expect(takeHarmless({}, { retention_days: 30 })).toEqual({});
  await sweep(1000);
  await stint.configure(workspace, { retention_days: 30 });
  await sweep(29);
  expect((await stint.events((await stint.show(runId)).spaceId, "space")).at(-1)?.type).not.toMatch(/^Purge/);

  await sweep(31);

  await expect.poll(() => stint.show(runId)).toMatchObject({ answer: "[purged]" });
  await sweep(31);
  held.open();
  expect((await stint.wait(open.runId)).report.answer).toBe("Late.");
  expect(await requests()).toMatchObject([{ data: { runIds: [runId] } }]);
});

test.for([0, 20])("a cut of a busy journal has no effect without its cause (%i tries for a lull)", async (tries) => {
  const { store, journal } = stint.platform;
  const ids = Array.from({ length: 8 }, () => newId("standing"));
  const chain: { partition: number; seq: number }[] = [];
  const lastSeqs = new Map<string, number>();
  const over = new AbortController();
  const writing = (async () => {
    while (!over.signal.aborted) {
      const entity = { kind: "standing", id: ids[chain.length % ids.length]! } as const;
      const events = stamp("standing", [{ type: "run.unheld", data: { runId: "run" } }]);
      const seq = (await journal.append(
        entity,
        { workspace: "cut", correlationId: "cut" },
        events,
        lastSeqs.get(entity.id) ?? 0,
      ))!;
      lastSeqs.set(entity.id, seq);
      chain.push({ ...addressOf(entity, store.partitions), seq });
    }
  })();
  const cuts: number[][] = [];
  while (cuts.length < 10) cuts.push(await cutJournal(store, tries));
  over.abort();
  await writing;

  for (const ends of cuts)
    expect(chain.map(({ partition, seq }) => (seq <= ends[partition]! ? "i" : "o")).join("")).toMatch(/^i*o*$/);
});
