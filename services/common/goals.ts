import type { Platform } from "../../infra/platform.ts";
import { start } from "../../machines/goal/decide.ts";
import { goalEntity } from "../../machines/goal/machine.ts";
import { workspaceEntity } from "../../machines/workspace/workspace.ts";
import type { Origin } from "../../schemas/commit.ts";
import type { GoalRequest } from "../../schemas/events/space.ts";

/** The API does this too, so that its caller finds the goal at once. Whoever comes second changes nothing. */
export async function startGoal({ entities }: Platform, request: GoalRequest, origin: Origin): Promise<void> {
  const { workspace } = origin;
  const { settings } = await entities.load(workspaceEntity, workspace);
  await entities.update(goalEntity, request.goalId, origin, (goal) => start(goal, { ...request, workspace }, settings));
}
