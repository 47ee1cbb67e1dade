import type { Sponsor } from "../../schemas/events/sponsor.ts";
import type { ChildReport, NewTicket, TicketEvent } from "../../schemas/events/ticket.ts";
import type { Ticket } from "../../schemas/ticket.ts";
import { addCents } from "../run/spend.ts";

const REMEMBERED_RUNS = 50;
const REMEMBERED_COMMENTS = 20;

export interface TicketContext extends Omit<Ticket, keyof NewTicket | "status" | "children" | "recoversAt"> {
  /** Absent until the ticket exists. */
  draft?: NewTicket;
  /** From the assignment until the ticket is finished. */
  sponsor?: Sponsor;
  /** The run that is at work, or waits to be. */
  run?: { runId: string; isToStop?: boolean };
  /** A failed run that is to be dispatched again. The timer has its id. */
  recovery?: { runId: string; dueAt: string; isDue: boolean };
  /** The retry attempt of the latest run, and how many attempts in a row came by themselves. */
  attempt: number;
  recoveries: number;
  /** `isNews` marks a finished child that the assignee has not been told of. */
  children: (ChildReport & { isNews: boolean })[];
  /** Counts what a parent needs to hear of. */
  revision: number;
}

export const emptyTicket: TicketContext = {
  delegators: [],
  runs: [],
  runCount: 0,
  costCents: 0,
  children: [],
  comments: [],
  isFinished: false,
  attempt: 0,
  recoveries: 0,
  revision: 0,
  createdAt: "",
  updatedAt: "",
};

/** What an event changes in a ticket's context, once the machine has accepted it. */
export function changesFor(ticket: TicketContext, event: TicketEvent): Partial<TicketContext> {
  switch (event.type) {
    case "TicketCreated":
      return { draft: event.data, createdAt: event.at };
    case "TicketAssigned":
      return event.data;
    case "TicketMoved": {
      const { reason, stopsRun } = event.data;
      const run = ticket.run && stopsRun ? { ...ticket.run, isToStop: true } : ticket.run;
      return { reason, run, recovery: undefined, isFinished: false, revision: ticket.revision + 1 };
    }
    case "TicketFinished":
      return { isFinished: true, sponsor: undefined, revision: ticket.revision + 1 };
    case "TicketCommented":
      return { comments: [...ticket.comments, { ...event.data, at: event.at }].slice(-REMEMBERED_COMMENTS) };
    case "work.requested": {
      const { runId, wake, retry, automatic } = event.data;
      return {
        run: { runId },
        runs: [...ticket.runs, { runId, reason: wake.reason }].slice(-REMEMBERED_RUNS),
        runCount: ticket.runCount + 1,
        attempt: retry?.attempt ?? 0,
        recoveries: automatic ? ticket.recoveries + 1 : 0,
        recovery: undefined,
        children: ticket.children.map((child) => ({ ...child, isNews: false })),
      };
    }
    case "ticket.run_ended": {
      const { runId, status, summary, costCents } = event.data;
      const runs = ticket.runs.map((run) => (run.runId === runId ? { ...run, status } : run));
      return { run: undefined, runs, summary, costCents: addCents(ticket.costCents, costCents) };
    }
    case "ticket.child_reported": {
      const child = { ...event.data, isNews: event.data.isFinished };
      const index = ticket.children.findIndex(({ ticketId }) => ticketId === child.ticketId);
      return { children: index === -1 ? [...ticket.children, child] : ticket.children.with(index, child) };
    }
    case "timer.set":
      return { recovery: { runId: event.data.timerId, dueAt: event.data.dueAt, isDue: false } };
    case "timer.fired":
      return { recovery: ticket.recovery && { ...ticket.recovery, isDue: true } };
    case "keys.released":
      return {};
  }
}

export function draftIn({ draft }: TicketContext): NewTicket {
  if (!draft) throw new Error("The ticket has not been created.");
  return draft;
}
