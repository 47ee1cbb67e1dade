import { applySettings, workspaceEntity } from "../../../../machines/workspace/workspace.ts";
import type { configRoutes } from "../../../../schemas/api/config.ts";
import type { Handlers } from "../handler.ts";

export const configHandlers: Handlers<keyof typeof configRoutes> = {
  async "PUT /v1/workspaces/{workspace}/config"({ params: { workspace }, body }, { platform }) {
    const origin = { workspace, correlationId: workspace };
    await platform.entities.update(workspaceEntity, workspace, origin, (now) => applySettings(now, body));
    return { workspace };
  },
};
