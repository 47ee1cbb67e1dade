import { z } from "zod";
import { Message, RequestDigest, ToolResult } from "../conversation.ts";
import { Count } from "../names.ts";
import { CostCents, Usage } from "../usage.ts";

/** The events that make the model's view of a run differ from its history. */
export const contextEvents = {
  "context.pruned": {
    description: "Tool results were replaced by stubs, or texts were cut to fit the window.",
    data: z.object({
      callIds: z.array(z.string()).describe("The calls whose results became stubs."),
      maxChars: Count.optional().describe("Longer results, arguments and messages were cut to this length."),
      maxTaskChars: Count.optional().describe("The task was cut to this length."),
      beforeTokens: Count,
      afterTokens: Count,
    }),
    published: z.object({ beforeTokens: Count, afterTokens: Count }),
    step: true,
  },
  "context.summarised": {
    description: "Older turns were replaced by a summary.",
    data: z.object({
      messageCount: Count.describe("How many of the oldest messages it replaces, besides any earlier summary."),
      summary: z.string().describe("Blank when the model gave none. Excerpts from the messages then stand in."),
      usage: Usage,
      costCents: CostCents,
      elapsedMs: Count,
      requestDigest: RequestDigest.optional(),
    }),
    published: z.object({ messageCount: Count, usage: Usage, costCents: CostCents }),
    step: true,
  },
  "context.forked": {
    description: "A fork took over the conversation of another run, and needs that run's journal no more.",
    data: z.object({
      system: z.string(),
      task: z.string(),
      recap: z.string().optional(),
      summary: z.string(),
      pinned: z.string().optional(),
      entries: z.array(
        z.object({
          message: Message,
          origin: ToolResult.pick({ exitCode: true, spillPath: true }).extend({ chars: Count }).optional(),
        }),
      ),
    }),
  },
  "context.pinned": {
    description: "The model pinned its own summary with ctx_commit.",
    data: z.object({ summary: z.string() }),
  },
} as const;
