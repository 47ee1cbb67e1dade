import { LRUCache } from "lru-cache";
import { Lanes } from "../../../../infra/async/lanes.ts";
import type { Platform } from "../../../../infra/platform.ts";
import { Replay } from "../../../../machines/replay/replay.ts";
import { firstRunIdOf } from "../../../../machines/run/continuation.ts";
import type { Timeline } from "../../../../schemas/replay.ts";
import { storedJournals } from "../../../common/journals.ts";
import { findRun, wasPurged } from "../queries/find-run.ts";

const CACHE = { maxSize: 256 * 2 ** 20, ttl: 10 * 60_000, ttlAutopurge: true };

const caches = new WeakMap<object, LRUCache<string, Replay>>();
const lanes = new Lanes();

/** Any run of a chain names the whole chain, so that a turn has one number. */
export async function chainOf(platform: Platform, runId: string): Promise<string> {
  // A run's first commits say who it is, and finding it in the usual way would fold all the others too.
  for await (const { events, restates } of platform.journal.read({ kind: "run", id: runId })) {
    if (restates) throw wasPurged(runId);
    for (const event of events) if (event.type === "run.requested") return firstRunIdOf(event.data);
  }
  return firstRunIdOf((await findRun(platform, runId)).log);
}

/** A chain's replay, as far as is asked. Those of the last minutes are kept, so that a viewer can scrub through the turns. */
export async function openReplay(
  platform: Platform,
  runId: string,
  throughTurn?: number,
): Promise<{ replay: Replay; timeline: Timeline }> {
  const cache = caches.getOrInsertComputed(platform.store, () => new LRUCache<string, Replay>(CACHE));
  const firstRunId = await chainOf(platform, runId);
  return lanes.run(firstRunId, async () => {
    const replay = cache.get(firstRunId) ?? new Replay(storedJournals(platform), firstRunId);
    const timeline = await replay.timeline(throughTurn);
    // The size of a value that is set again is not taken anew.
    cache.delete(firstRunId);
    if (timeline.runs.length > 0) cache.set(firstRunId, replay, { size: Math.min(replay.bytes, CACHE.maxSize) });
    return { replay, timeline };
  });
}
