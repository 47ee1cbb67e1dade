import { dirname } from "node:path";
import { derivedWorkspaceName, findProject, type Project } from "../../../infra/settings/project.ts";
import type { FromWorkspace } from "../../../schemas/api/workspace.ts";
import type { WorkspaceSettings } from "../../../schemas/settings/workspace.ts";

export interface LocalWorkspace extends Project {
  name: string;
  settings: WorkspaceSettings;
}

/** The workspace of the current folder. */
export async function localWorkspace(): Promise<LocalWorkspace> {
  const project = findProject(process.cwd());
  const { settingsPath } = project;
  const settings = settingsPath
    ? (await import("../../../infra/settings/read-settings.ts")).readSettings(settingsPath)
    : {};
  return { ...project, settings, name: settings.workspace ?? derivedWorkspaceName(project) };
}

/** Names the workspace in a request, and sends its stint.yaml along. */
export function fromWorkspace({ name, settings, settingsPath, repositoryRoot, folder }: LocalWorkspace): FromWorkspace {
  const workspaceFolder = settingsPath ? dirname(settingsPath) : (repositoryRoot ?? folder);
  return { workspace: name, workspaceSettings: settings, workspaceFolder };
}
