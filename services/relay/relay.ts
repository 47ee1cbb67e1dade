import { Lanes } from "../../infra/async/lanes.ts";
import { pause } from "../../infra/async/pause.ts";
import { keepRunning, type Service } from "../../infra/async/service.ts";
import type { Commit } from "../../infra/journal/commit.ts";
import { deliveryOf, readParkedCommit, tailJournal } from "../../infra/journal/tail.ts";
import { type Delivery, PARKING_CHECK_MS } from "../../infra/nats/parking.ts";
import { partitionsOf } from "../../infra/nats/store.ts";
import type { Platform } from "../../infra/platform.ts";
import { cloudEventsOf, mayBePublished } from "./cloud-events.ts";
import { publish } from "./publish.ts";

const SERVICE = "relay";
/** What is published again after a crash is dropped by the stream's duplicate window, which is far longer. */
const CHECKPOINT_INTERVAL_MS = 500;

/** Publishes the journal's public events, in order for each entity and at least once. Copies need no leader. */
export async function startRelay(shared: Platform): Promise<Service> {
  const platform = { ...shared, log: shared.log.child({ service: SERVICE }) };
  const loops = partitionsOf(platform.store).flatMap((partition) => partitionLoops(platform, partition));
  return keepRunning(platform.log, ...loops, async (stopping) => {
    for (const parked of await platform.parking.retriesFor(SERVICE))
      await publishOrPark(platform, parked, () => readParkedCommit(platform, parked));
    await pause(PARKING_CHECK_MS, stopping);
  });
}

function partitionLoops(platform: Platform, partition: number): ((stopping: AbortSignal) => Promise<void>)[] {
  const { checkpoints } = platform;
  let publishedSeq = 0;
  let savedSeq = 0;

  async function relay(stopping: AbortSignal): Promise<void> {
    const afterSeq = Math.max(publishedSeq, await checkpoints.get(SERVICE, partition));
    const batches = tailJournal(platform, { service: SERVICE, partition, afterSeq, wants: mayBePublished }, stopping);
    for await (const { commits, lastSeq } of batches) {
      await publishAll(platform, commits);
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
async function publishAll(platform: Platform, commits: Commit[]): Promise<void> {
  const lanes = new Lanes();
  const publishing = commits.map((commit) => {
    const delivery = deliveryOf(SERVICE, commit);
    return lanes.run(delivery.entity, () => publishOrPark(platform, delivery, () => commit));
  });
  await Promise.all(publishing);
}

async function publishOrPark(
  { store, parking, log }: Platform,
  delivery: Delivery,
  read: () => Commit | Promise<Commit | undefined>,
): Promise<void> {
  if (await parking.parkIfBehind(delivery, log)) return;
  try {
    const commit = await read();
    for (const event of commit ? cloudEventsOf(commit) : []) await publish(store, event);
  } catch (error) {
    if (store.connection.isClosed()) throw error;
    return parking.park(delivery, error, log);
  }
  await parking.remove(delivery);
}
