import { becomesTrueWithin } from "../../infra/async/pause.ts";
import { journalEnds, queuePositions } from "../../infra/nats/lag.ts";
import { getMessage } from "../../infra/nats/read.ts";
import { lastSeqOf } from "../../infra/nats/scan.ts";
import type { Platform } from "../../infra/platform.ts";
import { EVENTS_STREAM } from "../../schemas/events/public.ts";

const PATIENCE_MS = 10_000;
/** They hold events for as long as a run or a timer lasts, and need nothing of a run that has ended. */
const LONG_HOLDERS = ["worker", "scheduler", "purger"];
const CHARGER = "budget-evaluator";

/** The purge cannot go on yet. The message says what it waits for. */
export class NotYet extends Error {}

/** Waits until the services have dealt with all that is recorded now. A run's cost is charged by then. */
export async function settle({ store, checkpoints }: Platform): Promise<void> {
  for (const [partition, end] of (await journalEnds(store)).entries())
    await waitFor("relay", async () => (await checkpoints.get("relay", partition)) >= end);

  const end = await lastSeqOf(store, EVENTS_STREAM);
  const hasPassed = async (name: string): Promise<boolean> => {
    const queue = (await queuePositions(store)).find(({ service }) => service === name);
    if (!queue) return name !== CHARGER;
    const nextOn = (subject: string): Promise<{ seq: number } | null> =>
      getMessage(store, EVENTS_STREAM, { seq: queue.doneSeq + 1, next_by_subj: subject });
    return (await Promise.all(queue.subjects.map(nextOn))).every((next) => !next || next.seq > end);
  };
  for (const name of new Set([CHARGER, ...(await queuePositions(store)).map(({ service }) => service)]))
    if (!LONG_HOLDERS.includes(name)) await waitFor(name, () => hasPassed(name));
}

async function waitFor(service: string, hasPassed: () => Promise<boolean>): Promise<void> {
  if (!(await becomesTrueWithin(PATIENCE_MS, hasPassed))) throw new NotYet(`the ${service} service to catch up`);
}
