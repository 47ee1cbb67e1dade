import { assign, setup } from "xstate";
import type { ApprovalAnswer } from "../../schemas/events/approval.ts";
import type { Entity } from "../../schemas/events/entities.ts";
import type { OrchestrationEvent, Proposal, TicketOutcome } from "../../schemas/events/orchestration.ts";
import { OrchestrationReport, type OrchestrationStatus } from "../../schemas/orchestration.ts";
import { deriveId } from "../derive-id.ts";
import { type Plain, plainFoldOf } from "../fold/plain-fold.ts";

interface OrchestrationContext {
  proposal?: Proposal;
  /** The first one counts. */
  answer?: ApprovalAnswer;
  /** By ticket id. The first one counts, so a ticket that is reopened later starts nothing twice. */
  outcomes: Partial<Record<string, TicketOutcome>>;
  createdAt: string;
}

function endsAs<Status extends OrchestrationStatus>(
  ...statuses: Status[]
): { guard: { type: "isEndingAs"; params: Status }; target: Status }[] {
  return statuses.map((target) => ({ guard: { type: "isEndingAs", params: target }, target }));
}

export const orchestrationMachine = setup({
  types: { context: {} as OrchestrationContext, events: {} as OrchestrationEvent },
  guards: {
    isEndingAs: ({ event }, status: OrchestrationStatus) =>
      event.type === "OrchestrationEnded" && event.data.status === status,
  },
}).createMachine({
  id: "orchestration",
  context: { outcomes: {}, createdAt: "" },
  initial: "new",
  states: {
    new: {
      on: {
        OrchestrationProposed: {
          target: "proposed",
          actions: assign(({ event }) => ({ proposal: event.data, createdAt: event.at })),
        },
      },
    },
    proposed: {
      on: {
        "approval.answered": {
          guard: ({ context, event }) => !context.answer && event.data.approvalId === approvalIdOf(proposalIn(context)),
          actions: assign(({ event }) => ({ answer: event.data })),
        },
        ApprovalSettled: { guard: ({ event }) => event.data.outcome === "approved", target: "running" },
        OrchestrationEnded: endsAs("denied", "cancelled"),
      },
    },
    running: {
      on: {
        "orchestration.ticket_finished": {
          actions: assign(({ context, event: { data } }) => ({
            outcomes: { ...context.outcomes, [data.ticketId]: data },
          })),
        },
        OrchestrationEnded: endsAs("completed", "failed", "cancelled"),
      },
    },
    completed: {},
    failed: {},
    denied: {},
    cancelled: {},
  },
});

export type OrchestrationState = Plain<typeof orchestrationMachine>;

export const orchestrationEntity: Entity<"orchestration", OrchestrationState> = {
  kind: "orchestration",
  ...plainFoldOf(orchestrationMachine),
};

export function proposalIn({ proposal }: OrchestrationContext): Proposal {
  if (!proposal) throw new Error("The orchestration has not been proposed.");
  return proposal;
}

export function approvalIdOf({ orchestrationId }: Proposal): string {
  return deriveId("approval", orchestrationId);
}

export function ticketIdOf({ orchestrationId }: Proposal, id: string): string {
  return deriveId("ticket", orchestrationId, id);
}

export function viewOf({ value: status, context }: OrchestrationState): OrchestrationReport {
  const proposal = proposalIn(context);
  const tickets = proposal.tickets.map((item) => {
    const ticketId = ticketIdOf(proposal, item.id);
    return { ...item, ticketId, outcome: context.outcomes[ticketId]?.status };
  });
  return OrchestrationReport.parse({ ...context, ...proposal, approvalId: approvalIdOf(proposal), status, tickets });
}
