import { z } from "zod";
import { Count, Id, Name } from "../names.ts";
import { EndStatus, Place } from "../run.ts";
import { ChildTicket, Ticket, TicketComment, TicketDraft, TicketStatus } from "../ticket.ts";
import { CostCents } from "../usage.ts";
import { type Dated, type EventOf, fact } from "./catalogue.ts";
import { PublicText } from "./public-text.ts";
import { Author } from "./space.ts";
import { keyEvents, Sponsor } from "./sponsor.ts";
import { timerEvents } from "./timer.ts";
import { workEvents } from "./work.ts";

export const NewTicket = TicketDraft.extend({ place: Place.optional().describe("For a space that is not there yet.") });
export type NewTicket = z.infer<typeof NewTicket>;

const Assigned = z.object({ assignee: Name, delegators: Ticket.shape.delegators });

export const ChildReport = ChildTicket.extend({
  revision: Count.describe("A report that is not newer than the last one is ignored."),
  isFinished: z.boolean(),
  summary: z.string().optional(),
  lastRunId: Id.optional(),
});
export type ChildReport = z.infer<typeof ChildReport>;

export const ticketEvents = {
  TicketCreated: {
    description: "A ticket was made. It starts in the backlog.",
    data: NewTicket,
    published: TicketDraft.extend({ description: PublicText }),
  },
  TicketAssigned: {
    description: "A ticket was given to an agent, which wakes it.",
    data: Assigned.extend({ sponsor: Sponsor }),
    published: Assigned,
  },
  TicketMoved: fact(
    "A ticket's status changed.",
    z.object({
      from: TicketStatus,
      to: TicketStatus,
      by: Author,
      reason: z.string().optional(),
      stopsRun: z.boolean().optional().describe("True when the move ends the run that is at work on the ticket."),
    }),
  ),
  TicketCommented: fact("Someone commented on a ticket.", z.object({ by: Author, text: TicketComment })),
  TicketFinished: fact(
    "A ticket is done, failed or cancelled, and its last run has ended.",
    Ticket.pick({ status: true, summary: true, costCents: true, parentId: true, orchestrationId: true }),
  ),
  "ticket.run_ended": {
    description: "The ticket's run ended.",
    data: z.object({ runId: Id, status: EndStatus, summary: z.string(), costCents: CostCents }),
  },
  "ticket.child_reported": { description: "A child ticket was made, or has changed.", data: ChildReport },
  ...timerEvents,
  ...workEvents,
  ...keyEvents,
};

export type NewTicketEvent = EventOf<typeof ticketEvents>;
export type TicketEvent = Dated<NewTicketEvent>;
