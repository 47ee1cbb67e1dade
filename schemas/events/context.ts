import { z } from "zod";
import { Count } from "../names.ts";
import { CostCents, Usage } from "../usage.ts";

/** The events that make the model's view of a run differ from its history. */
export const contextEvents = {
  "context.pruned": {
    description: "Tool results were replaced by stubs.",
    data: z.object({ callIds: z.array(z.string()), beforeTokens: Count, afterTokens: Count }),
    published: z.object({ beforeTokens: Count, afterTokens: Count }),
    step: true,
  },
  "context.summarised": {
    description: "Older turns were replaced by a summary.",
    data: z.object({
      messageCount: Count.describe("How many of the oldest messages after the task the summary replaces."),
      summary: z.string(),
      usage: Usage,
      costCents: CostCents,
      elapsedMs: Count,
    }),
    published: z.object({ messageCount: Count, usage: Usage, costCents: CostCents }),
    step: true,
  },
  "context.pinned": {
    description: "The model pinned its own summary with ctx_commit.",
    data: z.object({ summary: z.string() }),
  },
} as const;
