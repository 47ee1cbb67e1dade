import type { Service } from "../../infra/async/service.ts";
import { startReactor } from "../../infra/nats/reactor.ts";
import type { Platform } from "../../infra/platform.ts";
import { commandForSegment, endWork } from "../../machines/goal/decide.ts";
import { goalEntity } from "../../machines/goal/machine.ts";
import { runEntity } from "../../machines/run/machine.ts";
import { spaceEntity } from "../../machines/space/space.ts";
import { workspaceEntity } from "../../machines/workspace/workspace.ts";
import type { Origin } from "../../schemas/commit.ts";
import type { CloudEvent } from "../../schemas/events/public.ts";
import { startGoal } from "../common/goals.ts";

/** Runs each /goal and /loop segment after segment. */
export function startGoalSupervisor(platform: Platform): Promise<Service> {
  const { entities, journal } = platform;
  const commandSegment = async ({ subject }: CloudEvent, origin: Origin): Promise<void> => {
    const goal = await entities.load(goalEntity, subject);
    const { runId } = goal.context;
    if (runId) await journal.send({ kind: "run", id: runId }, origin, [commandForSegment(goal)]);
  };

  return startReactor("goal-supervisor", platform, {
    GoalRequested: ({ data }, origin) => startGoal(platform, data, origin),
    // Not on the run's ending: only now is a pause of the agent recorded, which must hold the next segment.
    async BudgetEvaluated({ data: { goalId, runId, costCents } }, origin) {
      const { request, result } = (await entities.load(runEntity, runId)).context;
      if (!request || !result) return;
      const [{ checker }, { settings }] = await Promise.all([
        entities.load(spaceEntity, request.spaceId),
        entities.load(workspaceEntity, origin.workspace),
      ]);
      await entities.update(goalEntity, goalId, origin, (goal) =>
        endWork(goal, { request, result, costCents, checker, settings }),
      );
    },
    GoalPaused: commandSegment,
    GoalResumed: commandSegment,
    GoalEnded: commandSegment,
  });
}
