import { z } from "zod";
import { Id, Timestamp } from "../names.ts";
import { type Dated, type EventOf, fact } from "./catalogue.ts";
import { PublicText } from "./public-text.ts";

export const Approval = z.object({
  approvalId: Id,
  title: z.string().max(500).describe("One line that says why a person is asked."),
  detail: z.string().describe("Exactly what is to be approved."),
  requestedBy: z.string(),
  expiresAt: Timestamp.optional(),
  pushId: z
    .string()
    .optional()
    .describe("Set when the git gateway asks: a digest of the repository, refs and commits."),
});
export type Approval = z.infer<typeof Approval>;

export const ApprovalAnswer = z.object({
  commandId: Id,
  approvalId: Id,
  approved: z.boolean(),
  by: z.string().max(200),
  comment: z.string().max(10_000).optional(),
});
export type ApprovalAnswer = z.infer<typeof ApprovalAnswer>;

export const ApprovalOutcome = z.enum(["approved", "denied", "expired", "withdrawn"]);
export type ApprovalOutcome = z.infer<typeof ApprovalOutcome>;

/** Any entity that takes these into its catalogue can ask a person. The first answer in its journal counts. */
export const approvalEvents = {
  ApprovalRequested: {
    description: "Work waits for a person's approval.",
    data: Approval,
    published: Approval.extend({ detail: PublicText }),
  },
  "approval.answered": fact("A person answered a request for approval.", ApprovalAnswer),
  ApprovalSettled: fact(
    "A request for approval is no longer open.",
    z.object({ approvalId: Id, outcome: ApprovalOutcome }),
  ),
};

export type ApprovalEvent = Dated<EventOf<typeof approvalEvents>>;
