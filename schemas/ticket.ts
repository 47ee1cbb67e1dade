import { z } from "zod";
import { Author } from "./events/space.ts";
import { Count, Id, Name, Timestamp } from "./names.ts";
import { EndStatus, Wake } from "./run.ts";
import { CostCents } from "./usage.ts";

export const TicketStatus = z.enum([
  "backlog",
  "open",
  "inProgress",
  "blocked",
  "inReview",
  "done",
  "failed",
  "cancelled",
]);
export type TicketStatus = z.infer<typeof TicketStatus>;

export const MAX_TITLE_CHARS = 200;
export const TicketTitle = z.string().max(MAX_TITLE_CHARS).regex(/\S/, "Give the ticket a title");
export const TicketDescription = z.string().max(50_000);
export const TicketComment = z.string().min(1).max(5000);

export const TicketDraft = z.object({
  ticketId: Id,
  workspace: Name,
  title: z.string(),
  description: z.string(),
  createdBy: Author,
  spaceId: Id.describe("Where its agent works. A space that only tickets use is made by the first run."),
  parentId: Id.optional(),
  orchestrationId: Id.optional(),
});

const TicketRun = z.object({
  runId: Id,
  reason: Wake.shape.reason,
  status: EndStatus.optional().describe("Absent until it has ended."),
});

export const ChildTicket = z.object({ ticketId: Id, title: z.string(), status: TicketStatus });

export const Ticket = TicketDraft.extend({
  status: TicketStatus,
  reason: z.string().optional().describe("Why it has that status."),
  assignee: Name.optional(),
  delegators: z.array(Name).describe("The agents that handed the work down to the assignee, the first one first."),
  summary: z.string().optional().describe("The latest run's answer, cut to 4,000 characters."),
  recoversAt: Timestamp.optional().describe("When its failed run is dispatched again."),
  runs: z.array(TicketRun).describe("The latest 50, oldest first."),
  runCount: Count,
  costCents: CostCents,
  children: z.array(ChildTicket),
  comments: z.array(z.object({ by: Author, text: z.string(), at: Timestamp })).describe("The latest 20."),
  isFinished: z.boolean().describe("True when it is done, failed or cancelled, and its last run has ended."),
  createdAt: Timestamp,
  updatedAt: Timestamp,
});
export type Ticket = z.infer<typeof Ticket>;
