import { isDeepStrictEqual } from "node:util";
import { StintError } from "../../schemas/errors.ts";
import type { Entity } from "../../schemas/events/entities.ts";
import type { NewWorkspaceEvent } from "../../schemas/events/workspace.ts";
import type { WorkspaceSettings } from "../../schemas/settings/workspace.ts";
import { takeHarmless } from "./gate.ts";

const MAX_FOLDERS = 100;

export interface Workspace {
  settings: WorkspaceSettings;
  /** Where its stint.yaml is, or else its repository. Work that starts by itself is done on a copy of that. */
  folder?: string;
  /** The checkouts that may speak for it: the first to name it, and those in which its settings were applied. */
  folders?: string[];
}

type Offer = Pick<Workspace, "settings" | "folder">;

export const workspaceEntity: Entity<"workspace", Workspace> = {
  kind: "workspace",
  snapshotName: "workspace-2",
  initial: { settings: {} },
  evolve: ({ folders = [] }, { data: { settings, folder } }) => ({
    settings,
    folder,
    folders: folder ? [...folders.filter((each) => each !== folder), folder].slice(-MAX_FOLDERS) : folders,
  }),
};

export function applySettings(
  workspace: Workspace,
  { settings, folder = workspace.folder }: Offer,
): NewWorkspaceEvent[] {
  const isSame = folder === workspace.folder && isDeepStrictEqual(workspace.settings, settings);
  return isSame ? [] : [{ type: "settings.applied", data: { settings, folder } }];
}

/** Takes what is harmless of a stint.yaml that came along with a request. */
export function offerSettings(workspace: Workspace, name: string, { settings, folder }: Offer): NewWorkspaceEvent[] {
  if (isStranger(workspace, folder)) {
    const message =
      `The workspace ${name} was set up ${workspace.folder ? `in ${workspace.folder}` : "elsewhere"}, not in ${folder}. ` +
      "Change workspace: in stint.yaml, or, if you trust this folder with that workspace's secrets, run stint config apply.";
    throw new StintError("forbidden", "workspace_elsewhere", message);
  }
  return applySettings(workspace, {
    settings: takeHarmless(workspace.settings, settings),
    folder: workspace.folder ?? folder,
  });
}

/** Any repository can write `workspace: acme`, and must not get acme's secrets, rules or history by it. */
export function isStranger({ settings, folders = [] }: Workspace, folder: string | undefined): boolean {
  if (folder === undefined || folders.includes(folder)) return false;
  return folders.length > 0 || !isDeepStrictEqual(takeHarmless({}, settings), settings);
}
