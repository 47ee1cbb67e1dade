import { EVENTS_STREAM } from "../../schemas/events/public.ts";
import type { Checkpoints } from "./checkpoints.ts";
import { journalStream, partitionsOf, type Store } from "./store.ts";

export interface QueueDepth {
  service: string;
  /** Events that no process has taken yet. */
  waiting: number;
  /** Events in hand, or put off until later. */
  held: number;
  isServed: boolean;
}

/** Tells Stint's own consumers from those of outside services on the same stream. */
export const CONSUMER_PREFIX = "stint-";

export async function queueDepths({ manager }: Store): Promise<QueueDepth[]> {
  const depths: QueueDepth[] = [];
  for await (const info of manager.consumers.list(EVENTS_STREAM)) {
    if (!info.name.startsWith(CONSUMER_PREFIX)) continue;
    const { num_pending: waiting, num_ack_pending: held, num_waiting: pulls } = info;
    depths.push({ service: info.name.slice(CONSUMER_PREFIX.length), waiting, held, isServed: pulls > 0 });
  }
  return depths;
}

export interface QueuePosition {
  service: string;
  subjects: string[];
  /** The service has dealt with every event up to this one. */
  doneSeq: number;
}

export function queuePositions({ manager, outages }: Store): Promise<QueuePosition[]> {
  return outages.waitOut(async () => {
    const positions: QueuePosition[] = [];
    for await (const { name, config, ack_floor, delivered, num_ack_pending } of manager.consumers.list(EVENTS_STREAM)) {
      if (!name.startsWith(CONSUMER_PREFIX)) continue;
      const { stream_seq: floor } = num_ack_pending === 0 ? delivered : ack_floor;
      positions.push({
        service: name.slice(CONSUMER_PREFIX.length),
        subjects: config.filter_subjects ?? [config.filter_subject ?? ">"],
        doneSeq: Math.max(floor, (config.opt_start_seq ?? 1) - 1),
      });
    }
    return positions;
  });
}

/** The last sequence of each partition of the journal. */
export function journalEnds(store: Store): Promise<number[]> {
  const endOf = async (partition: number): Promise<number> =>
    (await store.manager.streams.info(journalStream(partition))).state.last_seq;
  return Promise.all(partitionsOf(store).map(endOf));
}

/** How many commits wait for the relay. */
export async function relayLag(store: Store, checkpoints: Checkpoints): Promise<number> {
  const ends = await journalEnds(store);
  const behind = await Promise.all(
    ends.map(async (end, partition) => end - (await checkpoints.get("relay", partition))),
  );
  return behind.reduce((sum, each) => sum + Math.max(0, each), 0);
}
