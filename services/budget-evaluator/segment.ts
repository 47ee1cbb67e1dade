import type { Platform } from "../../infra/platform.ts";
import { deriveId } from "../../machines/derive-id.ts";
import { runLogEntity } from "../../machines/run/run-log.ts";
import { addCents } from "../../machines/run/spend.ts";
import type { Origin } from "../../schemas/commit.ts";
import type { Charge } from "../../schemas/events/budget.ts";
import type { Entity } from "../../schemas/events/entities.ts";

const isAnnounced: Entity<"budget", boolean> = { kind: "budget", initial: false, evolve: () => true };

/**
 * A run, its continuations and its subagents, whose own events may still be on the way. Undefined until all have ended:
 * some outlive the run, as after a stop of that run only.
 */
export async function chargesOfChain(platform: Platform, runId: string): Promise<Charge[] | undefined> {
  const log = await platform.entities.load(runLogEntity, runId);
  if (!log?.endedAt) return undefined;
  const { agent, own, endedAt, childRunId, subagents } = log;
  const below = [childRunId ?? [], subagents.map((subagent) => subagent.runId)].flat();
  const charges = await Promise.all(below.map((each) => chargesOfChain(platform, each)));
  if (!charges.every((each) => each !== undefined)) return undefined;
  return [{ runId, agent: agent.name, costCents: own.costCents, endedAt }, ...charges.flat()];
}

/** Tells the goal supervisor, once, that it may decide on the next segment. */
export async function announceEvaluated(
  { entities }: Platform,
  segment: { runId: string; goalId: string },
  charges: Charge[],
  origin: Origin,
): Promise<void> {
  const data = { ...segment, costCents: charges.map(({ costCents }) => costCents).reduce(addCents) };
  await entities.update(isAnnounced, deriveId("evaluation", data.runId), origin, (isDone) =>
    isDone ? [] : [{ type: "BudgetEvaluated", data }],
  );
}
