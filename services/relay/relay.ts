import { Lanes } from "../../infra/async/lanes.ts";
import { pause } from "../../infra/async/pause.ts";
import { keepRunning, type Service } from "../../infra/async/service.ts";
import type { Commit } from "../../infra/journal/commit.ts";
import { tailJournal } from "../../infra/journal/tail.ts";
import { partitionsOf, type Store } from "../../infra/nats/store.ts";
import type { Platform } from "../../infra/platform.ts";
import { type CloudEvent, eventSubject } from "../../schemas/events/public.ts";
import { cloudEventsOf, isPublished } from "./cloud-events.ts";

const SERVICE = "relay";
/** What is published again after a crash is dropped by the stream's duplicate window, which is far longer. */
const CHECKPOINT_INTERVAL_MS = 500;

/** Publishes the journal's public events, in order for each entity and at least once. Copies need no leader. */
export async function startRelay(platform: Platform): Promise<Service> {
  const log = platform.log.child({ service: SERVICE });
  const loops = partitionsOf(platform.store).flatMap((partition) => partitionLoops(platform, partition));
  return keepRunning(log, ...loops);
}

function partitionLoops(platform: Platform, partition: number): ((stopping: AbortSignal) => Promise<void>)[] {
  const { store, checkpoints } = platform;
  let publishedSeq = 0;
  let savedSeq = 0;

  async function relay(stopping: AbortSignal): Promise<void> {
    const afterSeq = Math.max(publishedSeq, await checkpoints.get(SERVICE, partition));
    const batches = tailJournal(platform, { service: SERVICE, partition, afterSeq, wants: isPublished }, stopping);
    for await (const { commits, lastSeq } of batches) {
      await publishAll(store, commits);
      publishedSeq = lastSeq;
    }
  }

  async function saveCheckpoint(stopping: AbortSignal): Promise<void> {
    await pause(CHECKPOINT_INTERVAL_MS, stopping);
    if (savedSeq === publishedSeq) return;
    const seq = publishedSeq;
    await checkpoints.advance(SERVICE, partition, seq);
    savedSeq = seq;
  }

  return [relay, saveCheckpoint];
}

/** An entity's next event waits for the acknowledgement of the one before, or a retry could overtake it. */
async function publishAll(store: Store, commits: Commit[]): Promise<void> {
  const lanes = new Lanes();
  const publishing = commits
    .flatMap(cloudEventsOf)
    .map((event) => lanes.run(event.source, () => publish(store, event)));
  await Promise.all(publishing);
}

function publish(store: Store, event: CloudEvent): Promise<unknown> {
  const subject = eventSubject(event.workspace, event.type);
  return store.outages.waitOut(() => store.client.publish(subject, JSON.stringify(event), { msgID: event.id }));
}
