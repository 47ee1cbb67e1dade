import { isDeepStrictEqual } from "node:util";
import { pause } from "../async/pause.ts";
import { journalEnds } from "../nats/lag.ts";
import { messagesOn } from "../nats/read.ts";
import { journalStream, partitionsOf, type Store } from "../nats/store.ts";

const TRIES_FOR_A_LULL = 20;
/** Times are compared in whole milliseconds, so the last one has to be over. */
const CLOCK_STEP_MS = 3;

/**
 * The last sequence of each partition at one instant, so that no commit is inside whose cause is outside.
 * Two equal readings show such an instant. A journal that never stands still is cut by the times of its commits.
 */
export async function cutJournal(store: Store, tries = TRIES_FOR_A_LULL): Promise<number[]> {
  const readEnds = (): Promise<number[]> => store.outages.waitOut(() => journalEnds(store));
  for (let left = tries; left > 0; left--) {
    const ends = await readEnds();
    if (isDeepStrictEqual(ends, await readEnds())) return ends;
  }

  const streams = await store.outages.waitOut(() =>
    Promise.all(partitionsOf(store).map((partition) => store.manager.streams.info(journalStream(partition)))),
  );
  const instant = Math.max(...streams.map(({ state }) => Date.parse(state.last_ts)));
  await pause(CLOCK_STEP_MS);
  return Promise.all(
    streams.map(async ({ config, state }) => {
      let end = state.last_seq;
      for await (const { seq, time } of messagesOn(store, { stream: config.name, subject: "stint.>", afterSeq: end })) {
        if (Date.parse(time) > instant) break;
        end = seq;
      }
      return end;
    }),
  );
}
