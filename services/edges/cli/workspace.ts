import { derivedWorkspaceName, findProject, type Project } from "../../../infra/settings/project.ts";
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
