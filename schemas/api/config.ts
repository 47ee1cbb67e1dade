import { z } from "zod";
import { Name } from "../names.ts";
import { WorkspaceSettings } from "../settings/workspace.ts";
import type { Route } from "./route.ts";

export const configRoutes = {
  "PUT /v1/workspaces/{workspace}/config": {
    summary: "Put a workspace's settings into effect, those that grant power too.",
    params: z.object({ workspace: Name }),
    body: z.strictObject({
      settings: WorkspaceSettings,
      folder: z.string().optional().describe("Where its paths start."),
    }),
    response: z.object({ workspace: Name }),
  },
} satisfies Record<string, Route>;
