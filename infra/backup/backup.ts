import { randomUUID } from "node:crypto";
import { createWriteStream, existsSync, rmSync } from "node:fs";
import { rename, stat } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { constants, createGzip } from "node:zlib";
import type { JsMsg } from "@nats-io/jetstream";
import { CommitMessage } from "../../schemas/commit.ts";
import { compiled } from "../../schemas/compiled.ts";
import { messageOf, StintError } from "../../schemas/errors.ts";
import { EVENTS_STREAM } from "../../schemas/events/public.ts";
import type { Home } from "../home.ts";
import { unpack } from "../journal/pack.ts";
import { readNatsAccess } from "../local/nats-access.ts";
import { silentLog } from "../log.ts";
import { Blobs } from "../nats/blobs.ts";
import { Checkpoints } from "../nats/checkpoints.ts";
import { queuePositions } from "../nats/lag.ts";
import { Parking } from "../nats/parking.ts";
import { getMessage, messagesOn } from "../nats/read.ts";
import { lastSeqOf, scanStream } from "../nats/scan.ts";
import { journalStream, openStore, partitionsOf, type Store, streamsOfStint } from "../nats/store.ts";
import { ARCHIVE_FORMAT, encodeEntry, type Entry } from "./archive.ts";
import { withNats } from "./connection.ts";
import { cutJournal } from "./cut.ts";
import { entriesAt, WORK_FOLDERS } from "./home-files.ts";
import { announceBackup } from "./presence.ts";
import { refuseUnfinishedRestore } from "./unfinished.ts";

const SECRETS = { stream: "KV_STINT_SECRETS", subject: "$KV.STINT_SECRETS.>" };

export interface BackupReport {
  bytes: number;
  commits: number;
  files: number;
  /** False when the key of the stored credentials is not a file of the home. */
  hasKey: boolean;
  unreadable: string[];
}

/** Writes a backup while work goes on. The file appears whole or not at all. */
export async function writeBackup(home: Home, env: NodeJS.ProcessEnv, path: string): Promise<BackupReport> {
  refuseUnfinishedRestore(home.root);
  // Starting NATS just to look would leave a home that can no longer be restored into.
  if (!env.STINT_NATS_URL && !readNatsAccess(home.servers)) throw nothingThere();
  return withNats(home, env, async (connection) => {
    if ((await streamsOfStint(connection)).length === 0) throw nothingThere();
    await announceBackup(connection);
    const store = await openStore(connection, silentLog);
    const report: BackupReport = { bytes: 0, commits: 0, files: 0, hasKey: false, unreadable: [] };
    const paths = env.STINT_SECRET_KEY?.trim() ? WORK_FOLDERS : ["secret.key", ...WORK_FOLDERS];

    async function* entries(): AsyncGenerator<Entry> {
      const takenAt = new Date().toISOString();
      yield { record: "start", format: ARCHIVE_FORMAT, takenAt, home: home.root, partitions: store.partitions };
      yield* storeEntries(store);
      // After the journal, so that no file is older than what the journal says of it.
      for (const each of paths) yield* entriesAt(home.root, each, report.unreadable);
      yield { record: "end" };
    }
    async function* encoded(): AsyncGenerator<Buffer> {
      for await (const entry of entries()) {
        if (entry.record === "commit") report.commits++;
        if (entry.record === "file" && entry.path === "secret.key") report.hasKey = true;
        else if (entry.record === "file") report.files++;
        yield encodeEntry(entry);
      }
    }
    await writeWhole(path, encoded());
    return { ...report, bytes: (await stat(path)).size };
  });
}

function nothingThere(): StintError {
  const message = "There is nothing to back up. Set STINT_HOME and STINT_NATS_URL as they are for the server.";
  return new StintError("notFound", "nothing_to_back_up", message);
}

async function writeWhole(path: string, records: AsyncIterable<Buffer>): Promise<void> {
  const draft = `${path}.${randomUUID()}.partial`;
  const discard = (): void => {
    if (existsSync(draft)) rmSync(draft);
  };
  process.once("exit", discard);
  try {
    const file = createWriteStream(draft, { mode: 0o600, flags: "wx", flush: true });
    await pipeline(records, createGzip({ level: constants.Z_BEST_SPEED }), file);
    await rename(draft, path);
  } catch (cause) {
    const message = `No backup was written to ${path} (${messageOf(cause)}). Check the folder and its free space.`;
    throw new StintError("unavailable", "backup_failed", message, { cause });
  } finally {
    process.off("exit", discard);
    discard();
  }
}

/**
 * The order of the readings is what makes the backup consistent. Whatever a service had dealt with has its effects
 * inside the cut, and so has the commit behind each public event. The rest is done again after a restore.
 */
async function* storeEntries(store: Store): AsyncGenerator<Entry> {
  const secretsSeq = await lastSeqOf(store, SECRETS.stream);
  for await (const message of scanStream(store, { ...SECRETS, afterSeq: 0 }, secretsSeq)) yield* secretIn(message);
  const positions = await positionEntries(store);
  const eventsEnd = await lastSeqOf(store, EVENTS_STREAM);
  // A caller's key is stored before its run and deleted after it, so keys are read on both sides of the cut.
  const newSecrets = async (): Promise<Entry[]> => {
    const found: Entry[] = [];
    for await (const message of messagesOn(store, { ...SECRETS, afterSeq: secretsSeq }))
      found.push(...secretIn(message));
    return found;
  };
  const [before, ends, after] = [await newSecrets(), await cutJournal(store), await newSecrets()];
  yield* [...before, ...after];

  yield* journalEntries(store, ends);
  for await (const { seq, subject, data: body } of scanStream(
    store,
    { stream: EVENTS_STREAM, afterSeq: 0 },
    eventsEnd,
  )) {
    yield { record: "event", seq, subject, body };
  }
  yield* positions;
}

/** A deletion has no body. A lease stays with the server that holds it, or the restored one would revoke its token. */
function secretIn({ subject, data: body }: Pick<JsMsg, "subject" | "data">): Entry[] {
  const name = subject.slice(SECRETS.subject.length - 1);
  return body.length === 0 || name.startsWith("lease.") ? [] : [{ record: "secret", name, body }];
}

async function positionEntries(store: Store): Promise<Entry[]> {
  const checkpoints = await Checkpoints.open(store);
  const entries: Entry[] = [];
  for (const partition of partitionsOf(store))
    entries.push({ record: "checkpoint", reader: "relay", partition, seq: await checkpoints.get("relay", partition) });
  const queues = await queuePositions(store);
  for (const { service, subjects, doneSeq } of queues) entries.push({ record: "queue", service, subjects, doneSeq });
  // The read models are filled from the start, and park for themselves what still fails.
  const resumed = new Set(["relay", ...queues.map(({ service }) => service)]);
  for (const event of await (await Parking.open(store)).list())
    if (resumed.has(event.service)) entries.push({ record: "parked", event });
  return entries;
}

/** Each commit stands in the archive as JSON, also one that is kept in a blob. */
async function* journalEntries(store: Store, ends: number[]): AsyncGenerator<Entry> {
  const blobs = await Blobs.open(store);
  const written = new Set<string>();
  for (const [partition, end] of ends.entries()) {
    const stream = journalStream(partition);
    for await (const message of scanStream(store, { stream, afterSeq: 0 }, end)) {
      const { seq, subject } = message;
      const { blob, json } = contentOf(message);
      const body = blob ? await blobs.find(blob) : json;
      if (blob) written.add(blob);
      // A purge that had begun before this backup may have taken both.
      if (body || (await getMessage(store, stream, { seq })))
        yield { record: "commit", partition, seq, subject, body: body ?? message.data };
    }
  }
  for await (const { name } of blobs.list()) {
    const body = written.has(name) ? undefined : await blobs.find(name);
    if (body) yield { record: "blob", name, body };
  }
}

/** A message that cannot be read has neither, and is kept as it is. */
function contentOf(message: JsMsg): { blob?: string; json?: Buffer } {
  try {
    const json = unpack(message.data);
    const commit = compiled(CommitMessage).parse(JSON.parse(json));
    return "blob" in commit ? { blob: commit.blob } : { json: Buffer.from(json) };
  } catch {
    return {};
  }
}
