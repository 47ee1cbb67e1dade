import { assign, setup } from "xstate";
import type { Entity } from "../../schemas/events/entities.ts";
import type { NewTicketEvent, TicketEvent } from "../../schemas/events/ticket.ts";
import { Ticket, TicketStatus } from "../../schemas/ticket.ts";
import { decideInTurn } from "../fold/in-turn.ts";
import { type Plain, plainFoldOf } from "../fold/plain-fold.ts";
import { changesFor, emptyTicket, type TicketContext } from "./context.ts";

const note = { actions: "note" } as const;

function movesTo(...targets: TicketStatus[]): {
  TicketMoved: { guard: { type: "isMoveTo"; params: TicketStatus }; target: TicketStatus; actions: "note" }[];
} {
  return { TicketMoved: targets.map((target) => ({ guard: { type: "isMoveTo", params: target }, target, ...note })) };
}

/** A ticket's life. A move that is not drawn here is illegal. */
export const ticketMachine = setup({
  types: { context: {} as TicketContext, events: {} as TicketEvent },
  actions: { note: assign(({ context, event }) => ({ ...changesFor(context, event), updatedAt: event.at })) },
  guards: {
    isMoveTo: ({ event }, status: TicketStatus) => event.type === "TicketMoved" && event.data.to === status,
    isItsTimer: ({ context, event }) => "timerId" in event.data && event.data.timerId === context.recovery?.runId,
  },
}).createMachine({
  id: "ticket",
  context: emptyTicket,
  initial: "new",
  on: { TicketCommented: note, "ticket.child_reported": note, "ticket.run_ended": note },
  states: {
    new: { on: { TicketCreated: { target: "backlog", ...note } } },
    backlog: { on: movesTo("open", "cancelled") },
    open: { on: movesTo("backlog", "inProgress", "blocked", "cancelled") },
    inProgress: {
      description: "A run is at work, or the ticket waits for its children or for a recovery.",
      on: {
        ...movesTo("open", "blocked", "inReview", "done", "failed", "cancelled"),
        TicketAssigned: note,
        "work.requested": note,
        "timer.set": note,
        "timer.fired": { guard: "isItsTimer", ...note },
      },
    },
    blocked: { on: movesTo("open", "inProgress", "inReview", "done", "failed", "cancelled") },
    inReview: { on: movesTo("open", "inProgress", "done", "failed", "cancelled") },
    done: { on: { ...movesTo("open"), TicketFinished: note } },
    failed: { on: { ...movesTo("open", "inProgress"), TicketFinished: note } },
    cancelled: { on: { ...movesTo("open"), TicketFinished: note } },
  },
});

export type TicketState = Plain<typeof ticketMachine>;

export const ticketEntity: Entity<"ticket", TicketState> = {
  kind: "ticket",
  snapshotName: "ticket-1",
  ...plainFoldOf(ticketMachine),
};

export const inTurn = decideInTurn<TicketState, NewTicketEvent>(ticketEntity.evolve);

export function legalMoves(ticket: TicketState): TicketStatus[] {
  const snapshot = ticketMachine.resolveState(ticket);
  const move = { from: statusOf(ticket), by: { kind: "system", name: "" } } as const;
  return TicketStatus.options.filter((to) => snapshot.can({ type: "TicketMoved", at: "", data: { ...move, to } }));
}

export function statusOf({ value }: TicketState): TicketStatus {
  if (value === "new") throw new Error("The ticket has not been created.");
  return value;
}

export function isFinal(status: TicketStatus): boolean {
  return status === "done" || status === "failed" || status === "cancelled";
}

/** True when nothing more will happen to it until a person, or its orchestration, does something. */
export function isAtRest({ context: { run, recovery, sponsor, children } }: TicketState): boolean {
  return !run && !recovery && !(sponsor && children.some(({ isFinished }) => !isFinished));
}

export function viewOf(ticket: TicketState): Ticket {
  const { context } = ticket;
  return Ticket.parse({ ...context, ...context.draft, status: ticket.value, recoversAt: context.recovery?.dueAt });
}
