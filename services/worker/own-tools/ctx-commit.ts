import { z } from "zod";
import { defineOwnTool } from "./own-tool.ts";

export const ctxCommit = defineOwnTool({
  name: "ctx_commit",
  group: "read",
  description:
    "Pin a summary of your findings and progress. Old results are pruned as the run grows, but this stays. " +
    "It replaces the one pinned before.",
  input: z.strictObject({ summary: z.string().min(1).max(16_000) }),
  readOnly: true,
  run({ summary }, { hold }) {
    hold.record({ type: "context.pinned", data: { summary } });
    return "Pinned.";
  },
});
