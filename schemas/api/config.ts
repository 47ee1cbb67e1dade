import { z } from "zod";
import { Name } from "../names.ts";
import { WorkspaceSettings } from "../settings/workspace.ts";
import type { Route } from "./route.ts";
import { FromWorkspace } from "./workspace.ts";

export const SettingChange = z.object({
  setting: z.string().describe("Its path, such as agents.coder.secrets."),
  from: z.unknown().optional().describe("Absent when it was not set."),
  to: z.unknown().optional().describe("Absent when it is no longer set."),
});
export type SettingChange = z.infer<typeof SettingChange>;

const params = z.object({ workspace: Name });
const folder = z.string().optional().describe("Where its paths start.");
const body = z.strictObject({ settings: WorkspaceSettings, folder });

export const configRoutes = {
  "GET /v1/workspaces/{workspace}/config": {
    summary: "Show the settings that are in effect.",
    params,
    response: z.object({ workspace: Name, settings: WorkspaceSettings, folder }),
  },
  "PUT /v1/workspaces/{workspace}/config": {
    summary: "Put a workspace's settings into effect, those that grant power too.",
    params,
    body,
    response: z.object({
      workspace: Name,
      changes: z.array(SettingChange),
      warnings: z
        .array(z.string())
        .describe("Why work that starts by itself would be refused, such as for lack of a key."),
    }),
  },
  "POST /v1/workspaces/{workspace}/config/offer": {
    summary: "Put into effect those of a workspace's settings that grant no power, as starting a run does.",
    params,
    body: FromWorkspace.omit({ workspace: true }),
    response: params,
  },
  "POST /v1/workspaces/{workspace}/config/preview": {
    summary: "Compare settings with those in effect. Nothing is changed.",
    params,
    body: body.extend({ shared: z.boolean().optional().describe("The caller sends no settings along with requests.") }),
    response: z.object({
      workspace: Name,
      waiting: z.array(SettingChange).describe("Changes that take effect only when they are applied."),
      automatic: z.array(SettingChange).describe("Changes that the next request brings along."),
    }),
  },
} satisfies Record<string, Route>;
