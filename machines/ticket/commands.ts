import { StintError } from "../../schemas/errors.ts";
import type { Author } from "../../schemas/events/space.ts";
import type { Sponsor } from "../../schemas/events/sponsor.ts";
import type { NewTicketEvent } from "../../schemas/events/ticket.ts";
import type { TicketStatus } from "../../schemas/ticket.ts";
import { releaseKeyOf } from "../sponsor.ts";
import { draftIn } from "./context.ts";
import { inTurn, isFinal, legalMoves, statusOf, type TicketState } from "./machine.ts";
import { type Waking, wakeAssignee } from "./wake.ts";

export const KEEPER: Author = { kind: "system", name: "stint" };

export function checkExists({ context: { draft } }: TicketState, ticketId: string, workspace?: string): void {
  if (draft && draft.workspace === (workspace ?? draft.workspace)) return;
  const where = workspace ? ` in the workspace ${workspace}` : "";
  const message = `There is no ticket ${ticketId}${where}. List the tickets with stint ticket ls.`;
  throw new StintError("notFound", "ticket_not_found", message);
}

export interface Move {
  to: TicketStatus;
  by: Author;
  reason?: string;
  /** The run that asks. It is the only one that a move does not stop. */
  runId?: string;
}

/** Moving to the status that the ticket has already does nothing, so a request can be repeated. */
export function move(ticket: TicketState, { to, by, reason, runId }: Move): NewTicketEvent[] {
  const from = statusOf(ticket);
  if (from === to) return [];
  const legal = legalMoves(ticket);
  if (!legal.includes(to)) {
    const message = `The ticket ${draftIn(ticket.context).ticketId} is ${from}, and cannot become ${to}. Move it to: ${legal.join(", ")}.`;
    throw new StintError("conflict", "ticket_move_illegal", message);
  }
  const { run } = ticket.context;
  const stopsRun = run && run.runId !== runId && to !== "inProgress";
  return inTurn(ticket, () => [{ type: "TicketMoved", data: { from, to, by, reason, stopsRun } }], finishIfOver);
}

/** Waits for the last run, so that whoever hears of the ticket's end gets its answer and its whole cost. */
export function finishIfOver(ticket: TicketState): NewTicketEvent[] {
  const status = statusOf(ticket);
  const { run, isFinished, summary, costCents, sponsor } = ticket.context;
  if (!isFinal(status) || run || isFinished) return [];
  const { parentId, orchestrationId } = draftIn(ticket.context);
  return [
    { type: "TicketFinished", data: { status, summary, costCents, parentId, orchestrationId } },
    ...releaseKeyOf(sponsor),
  ];
}

export interface Assignment extends Pick<Waking, "note" | "retry"> {
  assignee: string;
  by: Author;
  sponsor: Sponsor;
  /** By default those that it had. */
  delegators?: string[];
}

/** Gives the ticket to an agent, and wakes it. A retry also reopens a ticket that is done or cancelled. */
export function assign(ticket: TicketState, assignment: Assignment): NewTicketEvent[] {
  const { assignee, by, sponsor, delegators = ticket.context.delegators, note, retry } = assignment;
  const { run, sponsor: earlier } = ticket.context;
  const { ticketId } = draftIn(ticket.context);
  const status = statusOf(ticket);
  if (run) {
    const message = `The run ${run.runId} is at work on ${ticketId}. Wait for it, steer it, or end it with: stint stop ${run.runId}`;
    throw new StintError("conflict", "ticket_busy", message);
  }
  const isClosed = status === "done" || status === "cancelled";
  if (isClosed && !retry) {
    const message = `The ticket ${ticketId} is ${status}. Reopen it first: stint ticket move ${ticketId} open`;
    throw new StintError("conflict", "ticket_closed", message);
  }
  return inTurn(
    ticket,
    (now) => (isClosed || status === "backlog" ? move(now, { to: "open", by }) : []),
    (now) => move(now, { to: "inProgress", by }),
    () => [{ type: "TicketAssigned", data: { assignee, delegators, sponsor } }, ...releaseKeyOf(earlier)],
    (now) => wakeAssignee(now, { reason: retry ? "recovery" : "assignment", note, retry }),
  );
}

export function cancelUnlessFinal(ticket: TicketState, reason: string): NewTicketEvent[] {
  return isFinal(statusOf(ticket)) ? [] : move(ticket, { to: "cancelled", by: KEEPER, reason });
}
