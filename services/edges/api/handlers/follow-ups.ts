import { cancelFollowUp, isStillWanted } from "../../../../machines/follow-up/decide.ts";
import { followUpEntity, type FollowUpState, pendingIn } from "../../../../machines/follow-up/machine.ts";
import { workspaceEntity } from "../../../../machines/workspace/workspace.ts";
import type { followUpRoutes } from "../../../../schemas/api/follow-ups.ts";
import { StintError } from "../../../../schemas/errors.ts";
import { FollowUp } from "../../../../schemas/follow-up.ts";
import { pageOfStates } from "../../../common/entity-pages.ts";
import { queryReadModels } from "../queries/read-models.ts";
import type { Handlers } from "./handler.ts";

export const followUpHandlers: Handlers<keyof typeof followUpRoutes> = {
  async "GET /v1/follow-ups"({ query: { workspace, limit, before } }, { platform }) {
    const states = await queryReadModels(platform, (db) =>
      pageOfStates<FollowUpState>(db, "stint_follow_ups", { where: { workspace, status: "pending" }, limit, before }),
    );
    const { settings } = await platform.entities.load(workspaceEntity, workspace);
    const all = states.map((state) => FollowUp.parse(pendingIn(state)));
    return { followUps: all.filter((plan) => isStillWanted(plan, settings)) };
  },

  async "DELETE /v1/follow-ups/{followUpId}"({ params: { followUpId } }, { platform: { entities } }) {
    const plan = pendingIn(await entities.load(followUpEntity, followUpId));
    if (!plan) {
      const message = `No follow-up ${followUpId} is pending. List them with stint follow-up ls.`;
      throw new StintError("notFound", "follow_up_not_found", message);
    }
    if (plan.schedule) {
      const message = `That is the heartbeat of ${plan.agent}. Take it out of stint.yaml, and run: stint config apply`;
      throw new StintError("conflict", "follow_up_is_heartbeat", message);
    }
    await entities.update(
      followUpEntity,
      followUpId,
      { workspace: plan.workspace, correlationId: followUpId },
      cancelFollowUp,
    );
    return { followUpId };
  },
};
