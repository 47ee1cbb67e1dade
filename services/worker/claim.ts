import { existsSync } from "node:fs";
import { stamp } from "../../infra/journal/commit.ts";
import { catchUp, type Folded } from "../../infra/journal/folded.ts";
import type { Settlement } from "../../infra/nats/work-queue.ts";
import { requestIn, type RunContext } from "../../machines/run/context.ts";
import { phaseOf } from "../../machines/run/machine.ts";
import { livenessNews, type RunState, runStateEntity } from "../../machines/run/state.ts";
import { isItemSpent } from "../../machines/run/unowned.ts";
import type { Origin } from "../../schemas/commit.ts";
import type { Workbench } from "./workbench.ts";

const OUT_OF_SIGHT_RETRY_MS = 500;

export interface WorkItem {
  runId: string;
  item: number;
  eventId: string;
}

export interface Claim {
  claimed: Folded<RunState>;
  epoch: number;
  origin: Origin;
  /** Stops telling other workers that this one holds the run. */
  forget(): void;
}

/** Makes this worker the run's owner, unless the item is spent or another worker should have it. */
export async function claimRun(
  bench: Workbench,
  { runId, item, eventId }: WorkItem,
): Promise<Claim | { settlement: Settlement }> {
  const { platform, owners, identity } = bench;
  let known: Folded<RunState> | undefined;
  for (;;) {
    known = await catchUp(platform.journal, runStateEntity, runId, known);
    const { run } = known.state;
    const { owner } = run.context;
    if (isItemSpent(run, item)) return { settlement: "done" };
    // An ack would delete the living owner's lease, and a nak would spin.
    if (phaseOf(run) === "running" && owner && (await owners.stillHolds(runId, owner))) return { settlement: "leave" };
    if (isOutOfSight(run.context, identity.host)) return { settlement: { retryInMs: OUT_OF_SIGHT_RETRY_MS } };

    const epoch = (owner?.epoch ?? 0) + 1;
    const { workspace, rootRunId, publishSteps } = requestIn(run.context);
    const origin = {
      workspace,
      correlationId: rootRunId,
      causationId: eventId,
      publishSteps: publishSteps || undefined,
    };
    // The dispatcher woke it, and the next step may take minutes, so the claim says that it is no longer blocked.
    const events = stamp("run", [{ type: "run.claimed", data: { epoch, ...identity } }, ...livenessNews(known.state)]);
    const forget = owners.vouch(runId, epoch);
    let seq: number | undefined;
    try {
      seq = await platform.journal.append({ kind: "run", id: runId }, origin, events, known.seq);
    } finally {
      if (seq === undefined) forget();
    }
    if (seq === undefined) continue;
    const state = events.reduce(runStateEntity.evolve, known.state);
    return { claimed: { state, seq, commits: known.commits + 1 }, epoch, origin, forget };
  }
}

/** On the folder's own host a missing folder is an error, which the run should get. Elsewhere it is just not shared. */
function isOutOfSight(run: RunContext, host: string): boolean {
  const { place } = requestIn(run);
  return place.host !== host && !existsSync(place.path);
}
