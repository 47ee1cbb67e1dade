import { isDeepStrictEqual } from "node:util";
import type { Entity } from "../../schemas/events/entities.ts";
import type { NewWorkspaceEvent } from "../../schemas/events/workspace.ts";
import type { WorkspaceSettings } from "../../schemas/settings/workspace.ts";

export interface Workspace {
  settings: WorkspaceSettings;
}

export const workspaceEntity: Entity<"workspace", Workspace> = {
  kind: "workspace",
  snapshotName: "workspace-1",
  initial: { settings: {} },
  evolve: (_workspace, event) => ({ settings: event.data.settings }),
};

export function applySettings(workspace: Workspace, settings: WorkspaceSettings): NewWorkspaceEvent[] {
  return isDeepStrictEqual(workspace.settings, settings) ? [] : [{ type: "settings.applied", data: { settings } }];
}
