import { faultInPipelines } from "../../../../machines/pipeline/check.ts";
import { changesBetween } from "../../../../machines/workspace/changes.ts";
import { takeHarmless } from "../../../../machines/workspace/gate.ts";
import {
  applySettings,
  isStranger,
  type Workspace,
  workspaceEntity,
} from "../../../../machines/workspace/workspace.ts";
import type { configRoutes, SettingChange } from "../../../../schemas/api/config.ts";
import { StintError } from "../../../../schemas/errors.ts";
import { syncWorkspace } from "../actions/open-space.ts";
import type { Handlers } from "./handler.ts";

export const configHandlers: Handlers<keyof typeof configRoutes> = {
  async "GET /v1/workspaces/{workspace}/config"({ params: { workspace } }, { platform }) {
    const { settings, folder } = await platform.entities.load(workspaceEntity, workspace);
    return { workspace, settings, folder };
  },

  async "PUT /v1/workspaces/{workspace}/config"({ params: { workspace }, body }, { platform }) {
    const problem = faultInPipelines(body.settings);
    if (problem) throw new StintError("invalid", "settings_invalid", problem.message);
    let changes: SettingChange[] = [];
    await platform.entities.update(workspaceEntity, workspace, { workspace, correlationId: workspace }, (now) => {
      changes = [...moveOf(now, body.folder), ...changesBetween(now.settings, body.settings)];
      return applySettings(now, body);
    });
    return { workspace, changes };
  },

  async "POST /v1/workspaces/{workspace}/config/offer"({ params, body }, { platform }) {
    await syncWorkspace(platform, { ...params, ...body });
    return params;
  },

  async "POST /v1/workspaces/{workspace}/config/preview"({ params: { workspace }, body }, { platform }) {
    const now = await platform.entities.load(workspaceEntity, workspace);
    const isShared = platform.isShared || body.shared;
    const isForeign = !isShared && isStranger(now, body.folder);
    const next = isShared || isForeign ? now.settings : takeHarmless(now.settings, body.settings);
    return {
      workspace,
      waiting: [...(isForeign ? moveOf(now, body.folder) : []), ...changesBetween(next, body.settings)],
      automatic: changesBetween(now.settings, next),
    };
  },
};

function moveOf({ folder: from }: Workspace, to: string | undefined): SettingChange[] {
  return from && to ? changesBetween(from, to, ["(folder)"]) : [];
}
