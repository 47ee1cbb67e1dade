import { z } from "zod";
import { Count, Name, Timestamp } from "./names.ts";

export const FORMAT_VERSION = 1;

/** Why a commit was made. */
export const Origin = z.object({
  workspace: Name,
  correlationId: z.string(),
  causationId: z.string().optional(),
  actor: z.string().optional(),
  publishSteps: z.boolean().optional(),
});
export type Origin = z.infer<typeof Origin>;

/** What stands in every journal message, also when its events are in the object store. */
const CommitHead = z.object({
  v: z.literal(FORMAT_VERSION, { error: "Another version of Stint wrote this commit. Upgrade this one." }),
  /** Random, so that a writer recognises its own commit after a failure. */
  id: z.string(),
  /** The sequence that the writer expected last. Commands, which expect none, have none. */
  after: Count.optional(),
});

export const CommitBody = CommitHead.extend({
  ...Origin.shape,
  events: z.array(z.object({ type: z.string(), at: Timestamp, data: z.unknown() })),
  /** Set when the events are the entity's whole history, in place of all earlier commits. It says where each came from. */
  restates: z.array(z.object({ id: z.string(), correlationId: z.string() })).optional(),
});
export type CommitBody = z.infer<typeof CommitBody>;

export const CommitMessage = z.union([CommitBody, CommitHead.extend({ blob: z.string() })]);
export type CommitMessage = z.infer<typeof CommitMessage>;
