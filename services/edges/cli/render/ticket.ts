import type { Ticket } from "../../../../schemas/ticket.ts";
import { formatCost } from "../../format.ts";
import { printFacts } from "../listing.ts";
import { oneLine, print } from "../output.ts";

export function formatStatus({ status, recoversAt, runs, children }: Ticket): string {
  if (recoversAt) return `${status} (next try ${new Date(recoversAt).toLocaleTimeString("en-GB")})`;
  const waitsForChildren = status === "inProgress" && runs.at(-1)?.status && children.length > 0;
  return waitsForChildren ? `${status} (waits for its children)` : status;
}

export function printTicket(ticket: Ticket): void {
  const { ticketId, title, reason, assignee, delegators, runs, children, comments, description, summary } = ticket;
  printFacts([
    ["ticket", ticketId],
    ["title", oneLine(title, 200)],
    ["status", formatStatus(ticket)],
    ["reason", reason && oneLine(reason, 300)],
    ["assignee", assignee && [...delegators, assignee].join(" -> ")],
    ["filed by", oneLine(ticket.createdBy.name, 100)],
    ["parent", ticket.parentId],
    ["space", `${ticket.spaceId} in ${ticket.workspace}`],
    ["cost", runs.length > 0 && formatCost(ticket.costCents)],
    ...children.map((child): [string, string] => [
      "child",
      `${child.ticketId} ${child.status}: ${oneLine(child.title, 60)}`,
    ]),
    ...runs.map((run): [string, string] => ["run", `${run.runId} (${run.reason}) ${run.status ?? "has not ended"}`]),
  ]);
  const texts = [description, ...comments.map(({ by, text }) => `${by.name}: ${text}`), summary];
  for (const text of texts.filter(Boolean)) print(`\n${text}`);
}
