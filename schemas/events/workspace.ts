import { z } from "zod";
import { WorkspaceSettings } from "../settings/workspace.ts";
import type { EventOf } from "./catalogue.ts";

export const workspaceEvents = {
  "settings.applied": {
    description: "The workspace's settings changed.",
    data: z.object({ settings: WorkspaceSettings, folder: z.string().optional().describe("Where its paths start.") }),
    published: z.object({}),
  },
};

export type NewWorkspaceEvent = EventOf<typeof workspaceEvents>;
