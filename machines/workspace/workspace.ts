import { isDeepStrictEqual } from "node:util";
import type { Entity } from "../../schemas/events/entities.ts";
import type { NewWorkspaceEvent } from "../../schemas/events/workspace.ts";
import type { WorkspaceSettings } from "../../schemas/settings/workspace.ts";

export interface Workspace {
  settings: WorkspaceSettings;
  /** Where its stint.yaml is, or else its repository. Work that starts by itself is done on a copy of that. */
  folder?: string;
}

export const workspaceEntity: Entity<"workspace", Workspace> = {
  kind: "workspace",
  snapshotName: "workspace-1",
  initial: { settings: {} },
  evolve: (_workspace, event) => event.data,
};

export function applySettings(
  workspace: Workspace,
  { settings, folder = workspace.folder }: Workspace,
): NewWorkspaceEvent[] {
  const isSame = folder === workspace.folder && isDeepStrictEqual(workspace.settings, settings);
  return isSame ? [] : [{ type: "settings.applied", data: { settings, folder } }];
}
