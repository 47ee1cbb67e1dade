import { dirname } from "node:path";
import { derivedWorkspaceName, findProject, type Project } from "../../../infra/settings/project.ts";
import type { RouteOutput } from "../../../schemas/api/routes.ts";
import type { FromWorkspace } from "../../../schemas/api/workspace.ts";
import type { WorkspaceSettings } from "../../../schemas/settings/workspace.ts";
import type { StintClient } from "../client/client.ts";
import { oneLine, say } from "./output.ts";

const SHOWN_WAITING_CHARS = 300;

export interface LocalWorkspace extends Project {
  name: string;
  settings: WorkspaceSettings;
}

/** The workspace of the current folder. */
export async function localWorkspace(): Promise<LocalWorkspace> {
  const project = findProject(process.cwd());
  const { settingsPath } = project;
  const settings = settingsPath ? await loadSettings(settingsPath) : {};
  const named = (isShared() && process.env.STINT_WORKSPACE?.trim()) || undefined;
  return { ...project, settings, name: named ?? settings.workspace ?? derivedWorkspaceName(project) };
}

/** Loads the checks of pipelines only for a file that has some, since they would slow down every command. */
async function loadSettings(path: string): Promise<WorkspaceSettings> {
  const { readSettings } = await import("../../../infra/settings/read-settings.ts");
  const settings = readSettings(path);
  return settings.pipelines
    ? readSettings(path, (await import("../../../machines/pipeline/check.ts")).faultInPipelines)
    : settings;
}

export function settingsFolder({ settingsPath, repositoryRoot, folder }: LocalWorkspace): string {
  return settingsPath ? dirname(settingsPath) : (repositoryRoot ?? folder);
}

/** A server that is named by its address may be other people's too, so it gets settings only by `stint config apply`. */
const isShared = (): boolean => Boolean(process.env.STINT_URL?.trim());

/** Names the workspace in a request, and sends its stint.yaml along. */
export function fromWorkspace(local: LocalWorkspace): FromWorkspace {
  if (isShared()) return { workspace: local.name };
  return { workspace: local.name, workspaceSettings: local.settings, workspaceFolder: settingsFolder(local) };
}

/** For a command that shows what the settings decide: sends stint.yaml ahead, and names the workspace. */
export async function offerSettings(client: StintClient): Promise<{ workspace: string }> {
  const { workspace, ...body } = fromWorkspace(await localWorkspace());
  if (isShared()) return { workspace };
  return client.call("POST /v1/workspaces/{workspace}/config/offer", { params: { workspace }, body });
}

export function previewSettings(
  client: StintClient,
  local: LocalWorkspace,
): Promise<RouteOutput<"POST /v1/workspaces/{workspace}/config/preview">> {
  return client.call("POST /v1/workspaces/{workspace}/config/preview", {
    params: { workspace: local.name },
    body: { settings: local.settings, folder: settingsFolder(local), shared: isShared() },
  });
}

/** For a command that starts work: says which settings of stint.yaml that work will go without. */
export async function noteWaiting(client: StintClient, local: LocalWorkspace): Promise<void> {
  const names = (await previewSettings(client, local)).waiting.map(({ setting }) => setting);
  if (names.length === 0) return;
  const shown = oneLine(names.join(", "), SHOWN_WAITING_CHARS);
  say(`Not in effect until you run stint config apply: ${shown}. See the values with: stint config diff`);
}
