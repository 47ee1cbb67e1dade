import { gathering } from "../../infra/async/gather.ts";
import type { Service } from "../../infra/async/service.ts";
import { startReactor } from "../../infra/nats/reactor.ts";
import type { Platform } from "../../infra/platform.ts";
import { lapse, standingEntity } from "../../machines/agent/standing.ts";
import { ledgerId } from "../../machines/budget/ledger.ts";
import { monthOf } from "../../machines/budget/month.ts";
import type { Origin } from "../../schemas/commit.ts";
import type { Charge } from "../../schemas/events/budget.ts";
import { evaluate, type Occasion } from "./evaluate.ts";
import { announceEvaluated, chargesOfChain } from "./segment.ts";

/** Charges each run to the month in which it ended, and pauses and resumes agents by their caps. No run waits for it. */
export function startBudgetEvaluator(platform: Platform): Promise<Service> {
  const evaluateTogether = gathering<Occasion, void>((occasions) => evaluate(platform, occasions));
  const review = (origin: Origin, month: string, charge?: Charge): Promise<void> =>
    evaluateTogether(ledgerId(origin.workspace, month), { origin, month, charge });
  const chargeAll = (charges: Charge[], origin: Origin): Promise<unknown> =>
    Promise.all(
      charges.filter((each) => each.costCents !== 0).map((each) => review(origin, monthOf(each.endedAt), each)),
    );
  const thisMonth = (): string => monthOf(new Date().toISOString());

  return startReactor("budget-evaluator", platform, {
    async AgentRunCompleted({ time: endedAt, data: { runId, rootRunId, agent, own, wake } }, origin) {
      const charges = wake.goalId && (await chargesOfChain(platform, rootRunId));
      if (!wake.goalId || !charges) {
        await chargeAll([{ runId, agent: agent.name, costCents: own.costCents, endedAt }], origin);
        return;
      }
      // The goal's own agent may be over a cap of the workspace without having spent anything itself.
      await Promise.all([chargeAll(charges, origin), review(origin, thisMonth())]);
      await announceEvaluated(platform, { runId: rootRunId, goalId: wake.goalId }, charges, origin);
    },
    "settings.applied": (_event, origin) => review(origin, thisMonth()),
    async BudgetThresholdCrossed({ data }, origin) {
      if (data.level === "hard" && data.scope === "workspace") await review(origin, data.month);
    },
    async "timer.fired"({ entitykind, subject, data }, origin) {
      if (entitykind === "standing")
        await platform.entities.update(standingEntity, subject, origin, (now) => lapse(now, data.dueAt));
    },
  });
}
