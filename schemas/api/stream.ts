import { z } from "zod";
import { Attachment } from "../conversation.ts";
import { Count, Id, Timestamp } from "../names.ts";
import { EndStatus } from "../run.ts";
import { Spend } from "../usage.ts";

const item = z.object({ runId: Id.describe("The run of the chain that this comes from.") });
const partial = z.boolean().describe("True for a live piece. The finished segment follows, and holds it all.");

/** What a viewer sees of a chain, the same for every adapter. */
export const StreamItem = z.discriminatedUnion("type", [
  item.extend({ type: z.enum(["thinking", "text"]), text: z.string(), partial }),
  item.extend({ type: z.literal("toolCall"), callId: z.string(), name: z.string(), input: z.unknown() }),
  item.extend({
    type: z.literal("toolResult"),
    callId: z.string(),
    name: z.string(),
    output: z.string(),
    isError: z.boolean(),
    attachments: z.array(Attachment).optional(),
    partial,
  }),
  item.extend({ type: z.literal("usage"), ...Spend.shape }).describe("The totals of the chain so far."),
  item.extend({ type: z.literal("error"), code: z.string(), message: z.string(), retryAt: Timestamp.optional() }),
  item.extend({ type: z.literal("sandboxViolation"), callId: z.string(), message: z.string() }),
  item
    .extend({
      type: z.literal("debug"),
      event: z.string(),
      message: z.string(),
      approval: z.object({ approvalId: Id, detail: z.string() }).optional(),
    })
    .describe("Something that Stint decided, such as a restart or a pruning."),
  item.extend({ type: z.literal("done"), status: EndStatus }),
]);
export type StreamItem = z.infer<typeof StreamItem>;

export const JournalLine = z.object({ id: z.string(), type: z.string(), at: Timestamp, seq: Count, data: z.unknown() });
export type JournalLine = z.infer<typeof JournalLine>;
