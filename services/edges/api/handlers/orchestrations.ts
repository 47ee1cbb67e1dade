import type { Platform } from "../../../../infra/platform.ts";
import { cancel } from "../../../../machines/orchestration/decide.ts";
import { orchestrationEntity, type OrchestrationState, viewOf } from "../../../../machines/orchestration/machine.ts";
import type { orchestrationRoutes } from "../../../../schemas/api/orchestrations.ts";
import { StintError } from "../../../../schemas/errors.ts";
import type { OrchestrationReport } from "../../../../schemas/orchestration.ts";
import { pageOfStates } from "../../../common/entity-pages.ts";
import { queryReadModels } from "../queries/read-models.ts";
import type { Handlers } from "./handler.ts";

export const orchestrationHandlers: Handlers<keyof typeof orchestrationRoutes> = {
  async "GET /v1/orchestrations"({ query: { limit, before, ...where } }, { platform }) {
    const states = await queryReadModels(platform, (db) =>
      pageOfStates<OrchestrationState>(db, "stint_orchestrations", { where, limit, before }),
    );
    return { orchestrations: states.map(viewOf) };
  },

  "GET /v1/orchestrations/{orchestrationId}": ({ params }, { platform }) => find(platform, params.orchestrationId),

  async "POST /v1/orchestrations/{orchestrationId}/cancel"({ params: { orchestrationId } }, { platform }) {
    const { workspace, runId: correlationId } = await find(platform, orchestrationId);
    return viewOf(
      await platform.entities.update(orchestrationEntity, orchestrationId, { workspace, correlationId }, cancel),
    );
  },
};

async function find({ entities }: Platform, orchestrationId: string): Promise<OrchestrationReport> {
  const orchestration = await entities.load(orchestrationEntity, orchestrationId);
  if (orchestration.value !== "new") return viewOf(orchestration);
  const message = `There is no orchestration ${orchestrationId}. List them with stint orchestration ls.`;
  throw new StintError("notFound", "orchestration_not_found", message);
}
