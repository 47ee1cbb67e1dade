import { isBackupRunning } from "../../infra/backup/presence.ts";
import { addressOf, nameOf } from "../../infra/journal/address.ts";
import { parseMessage } from "../../infra/journal/commit.ts";
import { deleteReplaced, restate } from "../../infra/journal/restate.ts";
import { deleteSnapshots } from "../../infra/journal/snapshots.ts";
import type { ListedBlob } from "../../infra/nats/blobs.ts";
import { deleteMessages } from "../../infra/nats/delete.ts";
import { deleteFromOutsideCopy } from "../../infra/nats/outside-copy.ts";
import { scanStream } from "../../infra/nats/scan.ts";
import type { Platform } from "../../infra/platform.ts";
import { type Purged, purgedIn, remainsOf, withoutText } from "../../machines/purge/blank.ts";
import { ticketEntity } from "../../machines/ticket/machine.ts";
import type { EntityKind, EntityRef } from "../../schemas/events/entities.ts";
import { EVENTS_STREAM } from "../../schemas/events/public.ts";
import type { SpaceEvent } from "../../schemas/events/space.ts";
import type { RunLog } from "../../schemas/run.ts";
import { runsFrom } from "../common/purges.ts";
import { eventsOf } from "./events.ts";
import { deleteFiles } from "./files.ts";
import { NotYet, settle } from "./settle.ts";

interface Request {
  workspace: string;
  spaceId: string;
  rootRunIds: string[];
}

/** Each step can be done again, and finds what it needs in what the earlier ones leave. So a crash costs nothing. */
export async function purgeRuns(platform: Platform, { workspace, spaceId, rootRunIds }: Request): Promise<void> {
  const { journal, store } = platform;
  await checkNoBackup(platform);
  await settle(platform);
  const runs: RunLog[] = [];
  for (const rootRunId of rootRunIds)
    runs.push(...(await runsFrom(platform, rootRunId)).filter((log) => log !== undefined));
  const runIds = runs.map(({ runId }) => runId);
  const purged = purgedIn(await historyOf(platform, spaceId), runIds);
  const ofRuns = runIds.map((id) => ({ kind: "run", id }) as const);
  const others = [{ kind: "space", id: spaceId } as const, ...(await holdersOfText(platform, workspace, runs, purged))];
  await checkNotParked(platform, [...ofRuns, ...others]);

  const owners = new Set([...ofRuns, ...others].map(nameOf));
  const blobs: ListedBlob[] = [];
  for await (const blob of platform.blobs.list()) if (owners.has(blob.name.split("/")[0] ?? "")) blobs.push(blob);

  const restated = new Map<EntityRef, number>();
  const blankedIds = new Set<string>();
  const now = new Date().toISOString();
  for (const run of ofRuns) restated.set(run, await restate(journal, run, (history) => remainsOf(history, now)));
  for (const entity of others) {
    const seq = await restate(journal, entity, (history) => {
      const blanked = withoutText(history, purged);
      for (const id of blanked.blankedIds) blankedIds.add(id);
      return blanked.blankedIds.length > 0 ? blanked.events : undefined;
    });
    if (seq > 0) restated.set(entity, seq);
  }

  // What was recorded meanwhile has to be published before its commit goes.
  await settle(platform);
  await checkNotParked(platform, [...restated.keys()]);
  await checkNoBackup(platform);
  const seqs: number[] = [];
  for await (const { seq, entitykind, subject, type, id } of eventsOf(platform, workspace)) {
    const isOfRun = entitykind === "run" && purged.runIds.has(subject) && !type.startsWith("timer.");
    if (isOfRun || (blankedIds.has(id) && type !== "delivery.requested")) seqs.push(seq);
  }
  // The copy goes first, since the original says what to delete.
  await deleteFromOutsideCopy(platform, seqs);
  await deleteMessages(store, EVENTS_STREAM, seqs);
  for (const [entity, seq] of restated) {
    await deleteReplaced(store, entity, seq);
    await deleteSnapshots(store, entity.id);
  }
  await deleteBlobs(platform, restated, blobs);
  await deleteFiles(platform, spaceId, runIds);
}

async function checkNoBackup({ store }: Platform): Promise<void> {
  if (await isBackupRunning(store.connection)) throw new NotYet("a backup to finish");
}

async function checkNotParked({ parking }: Platform, entities: EntityRef[]): Promise<void> {
  const names = new Set(entities.map(nameOf));
  const parked = (await parking.list()).find(({ service, entity }) => service !== "purger" && names.has(entity));
  if (parked) throw new NotYet(`a parked event of ${parked.entity}; see stint doctor`);
}

async function historyOf({ journal }: Platform, id: string): Promise<SpaceEvent[]> {
  const history: SpaceEvent[] = [];
  for await (const { events, restates } of journal.read({ kind: "space", id })) {
    if (restates) history.length = 0;
    for (const event of events) history.push(event);
  }
  return history;
}

/** Whatever asked for the runs, and the deliveries of their notices. */
async function holdersOfText(
  platform: Platform,
  workspace: string,
  runs: RunLog[],
  purged: Purged,
): Promise<EntityRef[]> {
  const found = new Map<string, EntityRef>();
  const add = (kind: EntityKind, id: string | undefined): unknown =>
    id && found.set(nameOf({ kind, id }), { kind, id });
  for (const { wake } of runs) {
    add("goal", wake.goalId);
    add("pipeline", wake.pipelineRunId);
    add("followUp", wake.followUpId);
    add("ticket", wake.ticketId);
    if (wake.ticketId)
      add("ticket", (await platform.entities.load(ticketEntity, wake.ticketId)).context.draft?.parentId);
  }
  for await (const event of eventsOf(platform, workspace, "delivery.requested"))
    if (purged.runIds.has(event.correlationid)) add("delivery", event.subject);
  return [...found.values()];
}

/** Of the blobs that were there before the histories were restated, those that no commit needs any more. */
async function deleteBlobs(
  { store, blobs }: Platform,
  restated: Map<EntityRef, number>,
  earlier: ListedBlob[],
): Promise<void> {
  for (const [entity, seq] of restated) {
    const unused = new Map(
      earlier.filter(({ name }) => name.startsWith(`${nameOf(entity)}/`)).map((blob) => [blob.name, blob]),
    );
    if (unused.size === 0) continue;
    for await (const message of scanStream(store, { ...addressOf(entity, store.partitions), afterSeq: seq - 1 })) {
      const commit = parseMessage(message);
      if ("blob" in commit) unused.delete(commit.blob);
    }
    for (const blob of unused.values()) await blobs.delete(blob);
  }
}
