import { readBack } from "../../infra/journal/read-back.ts";
import type { Platform } from "../../infra/platform.ts";
import { charge, type Ledger, ledgerEntity, unremembered } from "../../machines/budget/ledger.ts";
import type { Origin } from "../../schemas/commit.ts";
import type { Charge } from "../../schemas/events/budget.ts";

/** Adds each run to the ledger unless it is there. Only an ending that comes very late makes it search the journal. */
export async function chargeOnce(platform: Platform, id: string, charges: Charge[], origin: Origin): Promise<Ledger> {
  let open = charges;
  let absentAt: number | undefined;
  for (;;) {
    const ledger = await platform.entities.update(ledgerEntity, id, origin, (now) => charge(now, open, absentAt));
    open = await absentFromJournal(platform, id, unremembered(ledger, open));
    if (open.length === 0) return ledger;
    absentAt = ledger.runs;
  }
}

/** Reads back only as far as the time at which the runs ended, so the search is as long as they are late. */
async function absentFromJournal(platform: Platform, id: string, charges: Charge[]): Promise<Charge[]> {
  const [earliest] = charges.map(({ endedAt }) => endedAt).sort();
  if (earliest === undefined) return [];
  const absent = new Map(charges.map((each) => [each.runId, each]));
  for await (const { events } of readBack(platform, { kind: "budget", id })) {
    for (const { type, data } of events) {
      if (type !== "runs.charged") continue;
      for (const { runId } of data.charges) absent.delete(runId);
      if (absent.size === 0 || data.latestEndedAt < earliest) return [...absent.values()];
    }
  }
  return [...absent.values()];
}
