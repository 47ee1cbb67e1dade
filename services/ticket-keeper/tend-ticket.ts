import type { Platform } from "../../infra/platform.ts";
import { cancelUnlessFinal } from "../../machines/ticket/commands.ts";
import { ticketEntity } from "../../machines/ticket/machine.ts";
import type { Origin } from "../../schemas/commit.ts";
import { reportToParent } from "../common/tickets.ts";

const PARENT_CANCELLED = "Its parent was cancelled.";

/** Carries a ticket's status over to its run, its parent and its children. */
export async function tendTicket(platform: Platform, ticketId: string, origin: Origin): Promise<void> {
  const { entities, journal } = platform;
  const ticket = await entities.load(ticketEntity, ticketId);
  const { run, children } = ticket.context;
  if (run?.isToStop) {
    const stop = { commandId: "ticket-moved", only: false };
    await journal.send({ kind: "run", id: run.runId }, origin, [{ type: "run.stop_requested", data: stop }]);
  }
  await reportToParent(platform, ticket, origin);
  if (ticket.value !== "cancelled") return;
  for (const child of children) {
    await entities.update(ticketEntity, child.ticketId, origin, (now) => cancelUnlessFinal(now, PARENT_CANCELLED));
  }
}
