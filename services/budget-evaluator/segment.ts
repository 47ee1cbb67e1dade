import type { Platform } from "../../infra/platform.ts";
import { deriveId } from "../../machines/derive-id.ts";
import { runLogEntity } from "../../machines/run/run-log.ts";
import type { Origin } from "../../schemas/commit.ts";
import type { Charge } from "../../schemas/events/budget.ts";
import type { Entity } from "../../schemas/events/entities.ts";

const isAnnounced: Entity<"budget", boolean> = { kind: "budget", initial: false, evolve: () => true };

/** A run, its continuations and its subagents, as far as they have ended. Their own events may still be on the way. */
export async function chargesOfChain(platform: Platform, runId: string): Promise<Charge[]> {
  const log = await platform.entities.load(runLogEntity, runId);
  if (!log) return [];
  const { agent, own, endedAt, childRunId, subagents } = log;
  const below = [childRunId ?? [], subagents.map((subagent) => subagent.runId)].flat();
  const charges = (await Promise.all(below.map((each) => chargesOfChain(platform, each)))).flat();
  return endedAt ? [{ runId, agent: agent.name, costCents: own.costCents, endedAt }, ...charges] : charges;
}

/** Tells the goal supervisor, once, that it may decide on the next segment. */
export async function announceEvaluated(
  { entities }: Platform,
  data: { runId: string; goalId: string },
  origin: Origin,
): Promise<void> {
  await entities.update(isAnnounced, deriveId("evaluation", data.runId), origin, (isDone) =>
    isDone ? [] : [{ type: "BudgetEvaluated", data }],
  );
}
