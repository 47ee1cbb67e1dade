import { z } from "zod";
import { Orchestration } from "../mode.ts";
import { Id } from "../names.ts";
import { OrchestrationReport, OrchestrationStatus } from "../orchestration.ts";
import { TicketStatus } from "../ticket.ts";
import { approvalEvents } from "./approval.ts";
import { type Dated, type EventOf, fact } from "./catalogue.ts";
import { keyEvents, Sponsor } from "./sponsor.ts";

const Whereabouts = OrchestrationReport.pick({ orchestrationId: true, workspace: true, spaceId: true, runId: true });

export const Proposal = Whereabouts.extend({ ...Orchestration.shape, sponsor: Sponsor });
export type Proposal = z.infer<typeof Proposal>;

export const TicketOutcome = z.object({ ticketId: Id, status: TicketStatus, summary: z.string().optional() });
export type TicketOutcome = z.infer<typeof TicketOutcome>;

export const orchestrationEvents = {
  OrchestrationProposed: {
    description: "A run proposed tickets for the team. They wait for a person's approval.",
    data: Proposal,
    published: Proposal.omit({ sponsor: true }),
  },
  "orchestration.ticket_finished": { description: "One of its tickets has finished.", data: TicketOutcome },
  OrchestrationEnded: fact(
    "All of an orchestration's tickets have finished, or it was denied or cancelled.",
    z.object({ status: OrchestrationStatus }),
  ),
  ...approvalEvents,
  ...keyEvents,
};

export type NewOrchestrationEvent = EventOf<typeof orchestrationEvents>;
export type OrchestrationEvent = Dated<NewOrchestrationEvent>;
