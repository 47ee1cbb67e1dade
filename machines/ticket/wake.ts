import type { NewTicketEvent } from "../../schemas/events/ticket.ts";
import type { Ask } from "../../schemas/events/work.ts";
import type { Wake } from "../../schemas/run.ts";
import { deriveId } from "../derive-id.ts";
import { draftIn, type TicketContext } from "./context.ts";
import type { TicketState } from "./machine.ts";

export interface Waking {
  reason: Wake["reason"];
  /** Said to the agent after the ticket itself. */
  note?: string;
  retry?: Ask["retry"];
  automatic?: boolean;
}

/** Asks for the ticket's next run. Each is told the whole ticket, and what its children have come to since the last. */
export function wakeAssignee({ context }: TicketState, { reason, note, retry, automatic }: Waking): NewTicketEvent[] {
  const { ticketId, spaceId, title, place } = draftIn(context);
  const { sponsor, assignee, runCount } = context;
  if (!sponsor) return [];
  const childRunId = reason === "childCompleted" ? context.children.findLast(isNews)?.lastRunId : undefined;
  const request = {
    ...sponsor,
    runId: deriveId("run", ticketId, String(runCount + 1)),
    agent: assignee,
    task: taskOf(context, note),
    wake: { reason, ticketId, childRunId },
    steers: false,
    automatic: automatic ?? false,
    mode: "chat",
    retry,
    spaceId,
    place,
    title,
  } as const;
  return [{ type: "work.requested", data: request }];
}

export function isNews(child: TicketContext["children"][number]): boolean {
  return child.isNews;
}

function taskOf(ticket: TicketContext, note: string | undefined): string {
  const { ticketId, title, description } = draftIn(ticket);
  const open = ticket.children.filter(({ isFinished }) => !isFinished).map((child) => child.ticketId);
  return [
    `Ticket ${ticketId}: ${title}`,
    description,
    ...ticket.comments.map(({ by, text }) => `Comment by ${by.name}: ${text}`),
    note,
    ...ticket.children.filter(isNews).map(describeOutcome),
    open.length > 0 && `Child tickets that are still open, and wake you when they finish: ${open.join(", ")}.`,
  ]
    .filter(Boolean)
    .join("\n\n");
}

/** Its true ending, so that a ticket that failed never reads as a success. */
export function describeOutcome(ticket: { ticketId: string; title: string; status: string; summary?: string }): string {
  const { ticketId, title, status, summary } = ticket;
  const ending = status === "done" ? "is done" : `did not get done (${status})`;
  return [`Ticket ${ticketId} (${title}) ${ending}.`, summary].filter(Boolean).join("\n");
}
