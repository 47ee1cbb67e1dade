import type { Platform } from "../../../../infra/platform.ts";
import { faultInPipelines } from "../../../../machines/pipeline/check.ts";
import { changesBetween } from "../../../../machines/workspace/changes.ts";
import { takeHarmless } from "../../../../machines/workspace/gate.ts";
import { selfStartingAgents } from "../../../../machines/workspace/self-starting.ts";
import {
  applySettings,
  isStranger,
  type Workspace,
  workspaceEntity,
} from "../../../../machines/workspace/workspace.ts";
import type { configRoutes, SettingChange } from "../../../../schemas/api/config.ts";
import { StintError } from "../../../../schemas/errors.ts";
import type { WorkspaceSettings } from "../../../../schemas/settings/workspace.ts";
import { resolveOrRefuse } from "../../../common/orders.ts";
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
    return { workspace, changes, warnings: await hindrances(platform, workspace, body.settings) };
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

/** Tries out what will start by itself, since nobody is there to see it refused. */
async function hindrances(platform: Platform, workspace: string, settings: WorkspaceSettings): Promise<string[]> {
  const wake = { reason: "followUp" } as const;
  const trial = { runId: "trial", task: "", wake, askedBy: "stint", steers: false, automatic: true };
  const found = selfStartingAgents(workspace, settings).map(async (agent) => {
    const { terms } = await resolveOrRefuse(platform, { workspace, settings, ask: { ...trial, agent }, mode: "chat" });
    return terms.refusal ? [`A trigger or heartbeat cannot start ${agent} yet. ${terms.refusal.message}`] : [];
  });
  return (await Promise.all(found)).flat();
}

function moveOf({ folder: from }: Workspace, to: string | undefined): SettingChange[] {
  return from && to ? changesBetween(from, to, ["(folder)"]) : [];
}
