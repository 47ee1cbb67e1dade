import type { Ticket } from "../../schemas/ticket.ts";

export function renderTicketLine(ticket: Pick<Ticket, "ticketId" | "status" | "assignee" | "title">): string {
  const { ticketId, status, assignee, title } = ticket;
  return `${ticketId} [${status}${assignee ? `, ${assignee}` : ""}] ${title}`;
}

/** A ticket as an agent reads it. */
export function renderTicket(ticket: Ticket): string {
  const { reason, parentId, description, children, comments, runs, summary } = ticket;
  return [
    renderTicketLine(ticket),
    reason,
    parentId && `Parent: ${parentId}`,
    description,
    ...children.map((child) => `Child: ${renderTicketLine(child)}`),
    ...comments.map(({ by, text }) => `Comment by ${by.name}: ${text}`),
    ...runs.map(({ runId, status }) => `Run ${runId}: ${status ?? "at work"}`),
    summary && `Latest answer: ${summary}`,
  ]
    .filter(Boolean)
    .join("\n");
}
