import type { Platform } from "../../../../infra/platform.ts";
import { cancel, pause, resume } from "../../../../machines/goal/decide.ts";
import { goalEntity, type GoalState, isOver, viewOf } from "../../../../machines/goal/machine.ts";
import type { goalRoutes } from "../../../../schemas/api/goals.ts";
import { StintError } from "../../../../schemas/errors.ts";
import type { NewGoalEvent } from "../../../../schemas/events/goal.ts";
import type { Goal } from "../../../../schemas/goal.ts";
import { pageOfStates } from "../../../common/entity-pages.ts";
import { queryReadModels } from "../queries/read-models.ts";
import type { Handlers } from "./handler.ts";

export const goalHandlers: Handlers<keyof typeof goalRoutes> = {
  async "GET /v1/goals"({ query: { limit, before, ...where } }, { platform }) {
    const goals = await queryReadModels(platform, (db) =>
      pageOfStates<GoalState>(db, "stint_goals", { where, limit, before }),
    );
    return { goals: goals.map(viewOf) };
  },

  "GET /v1/goals/{goalId}": ({ params }, { platform }) => findGoal(platform, params.goalId),

  async "GET /v1/goals/{goalId}/stream"({ params: { goalId } }, { platform, signal }) {
    await findGoal(platform, goalId);
    return async (emit) => {
      let goal = goalEntity.initial;
      for await (const { events, restates } of platform.journal.follow({ kind: "goal", id: goalId }, 0, signal)) {
        const before = goal;
        goal = events.reduce(goalEntity.evolve, restates ? goalEntity.initial : goal);
        const { status, reason, spentCents, budgetCents, segmentCount, segments } = viewOf(goal);
        const segment = segmentCount > before.context.segmentCount ? segments.at(-1) : undefined;
        const begun = goal.context.runId === before.context.runId ? undefined : goal.context.runId;
        const checkRunId = segment ? undefined : begun;
        if (begun) await untilRequested(platform, begun, signal);
        if (signal.aborted) return;
        if (begun || status !== before.value)
          await emit({ status, reason, spentCents, budgetCents, segment, checkRunId });
        if (isOver(goal)) return;
      }
    };
  },

  "POST /v1/goals/{goalId}/pause": ({ params }, { platform }) =>
    change(platform, params.goalId, (goal) => pause(goal, "A person paused it.")),

  "POST /v1/goals/{goalId}/resume": ({ params }, { platform }) => change(platform, params.goalId, resume),

  "POST /v1/goals/{goalId}/cancel": ({ params }, { platform }) =>
    change(platform, params.goalId, (goal) => cancel(goal, "A person cancelled it.")),
};

async function findGoal({ entities }: Platform, goalId: string): Promise<Goal> {
  const goal = await entities.load(goalEntity, goalId);
  if (goal.value !== "new") return viewOf(goal);
  throw new StintError("notFound", "goal_not_found", `There is no goal ${goalId}. List the goals with stint goal ls.`);
}

async function change(platform: Platform, goalId: string, decide: (goal: GoalState) => NewGoalEvent[]): Promise<Goal> {
  const { workspace } = await findGoal(platform, goalId);
  return viewOf(await platform.entities.update(goalEntity, goalId, { workspace, correlationId: goalId }, decide));
}

/** A segment is announced once its run exists, so that the viewer's next request finds it. */
async function untilRequested({ journal }: Platform, runId: string, signal: AbortSignal): Promise<void> {
  for await (const { events } of journal.follow({ kind: "run", id: runId }, 0, signal)) {
    if (events.some(({ type }) => type === "run.requested")) return;
  }
}
