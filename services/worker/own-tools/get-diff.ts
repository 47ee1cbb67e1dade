import { z } from "zod";
import { diffWorktree } from "../../../infra/worktrees/diff.ts";
import { MODES } from "../../../machines/modes.ts";
import { defineOwnTool } from "./own-tool.ts";

export const getDiff = defineOwnTool({
  name: "get_diff",
  group: "read",
  description: "Show all that has changed in this space since it was made, as a patch.",
  input: z.strictObject({}),
  readOnly: true,
  // The other modes can ask git.
  isOffered: ({ place, mode }) => place.kind === "copy" && MODES[mode].readOnly,
  run: async (_input, { hold }) =>
    (await diffWorktree(hold.request.place.path)).patch.toString() || "Nothing has changed.",
});
