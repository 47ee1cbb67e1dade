import type { Batch } from "../../infra/async/gather.ts";
import type { Platform } from "../../infra/platform.ts";
import { keepPausedUntil, standingEntity } from "../../machines/agent/standing.ts";
import { crossThresholds, pausesFor } from "../../machines/budget/caps.ts";
import { ledgerEntity, ledgerId } from "../../machines/budget/ledger.ts";
import { endOf } from "../../machines/budget/month.ts";
import { agentNames, DEFAULT_AGENT, uuidOf } from "../../machines/workspace/agents.ts";
import { workspaceEntity } from "../../machines/workspace/workspace.ts";
import type { Origin } from "../../schemas/commit.ts";
import type { Charge } from "../../schemas/events/budget.ts";
import { chargeOnce } from "./charge-once.ts";

/** A reason to look at one month of one workspace. With no charge, it concerns every agent. */
export interface Occasion {
  origin: Origin;
  month: string;
  charge?: Charge;
}

/** Charges the runs, records what thresholds that crosses, and brings the agents' pauses in line. Safe to repeat. */
export async function evaluate(platform: Platform, occasions: Batch<Occasion>): Promise<void> {
  const { entities } = platform;
  const [{ origin, month }] = occasions;
  const { workspace } = origin;
  const id = ledgerId(workspace, month);
  const charges = occasions.flatMap(({ charge }) => charge ?? []);
  const ledger = await chargeOnce(platform, id, charges, origin);
  if (ledger.runs === 0) return;

  // Read after the charge: a change that this misses brings an evaluation that sees the charge.
  const terms = { workspace, month, settings: (await entities.load(workspaceEntity, workspace)).settings };
  const judged =
    crossThresholds(ledger, terms).length === 0
      ? ledger
      : await entities.update(ledgerEntity, id, origin, (now) => crossThresholds(now, terms));

  const until = endOf(month);
  if (!judged.incidents.some(({ level }) => level === "hard") || until <= new Date().toISOString()) return;
  const agents =
    charges.length === occasions.length
      ? new Set(charges.map(({ agent }) => agent))
      : agentNames(terms.settings, [DEFAULT_AGENT, ...judged.agents.map(({ agent }) => agent)]);
  await Promise.all(
    [...agents].map((agent) =>
      entities.update(standingEntity, uuidOf(workspace, agent), origin, (now) =>
        keepPausedUntil(now, agent, until, pausesFor(judged, terms, agent)),
      ),
    ),
  );
}
