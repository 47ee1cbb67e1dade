import { z } from "zod";
import { Name } from "../names.ts";
import { WorkspaceSettings } from "../settings/workspace.ts";

/** How a request names its workspace. */
export const FromWorkspace = z.object({
  workspace: Name,
  workspaceSettings: WorkspaceSettings.optional().describe(
    "The caller's stint.yaml. A local server takes what is harmless in it.",
  ),
  workspaceFolder: z.string().optional().describe("Where that file is, or else the repository's root."),
});
export type FromWorkspace = z.infer<typeof FromWorkspace>;
