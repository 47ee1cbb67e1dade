import type { Platform } from "../../infra/platform.ts";
import { assign, type Assignment, checkExists } from "../../machines/ticket/commands.ts";
import { draftIn } from "../../machines/ticket/context.ts";
import { checkRoomForChild } from "../../machines/ticket/delegation.ts";
import { inTurn, ticketEntity, type TicketState } from "../../machines/ticket/machine.ts";
import { hearFromChild, reportOf } from "../../machines/ticket/settle.ts";
import type { Origin } from "../../schemas/commit.ts";
import type { NewTicket, NewTicketEvent } from "../../schemas/events/ticket.ts";
import { type KeepKey, withKey } from "./sponsors.ts";

export type Assigning = Assignment & { keepKey: KeepKey };

export async function findTicket({ entities }: Platform, ticketId: string, workspace?: string): Promise<TicketState> {
  const ticket = await entities.load(ticketEntity, ticketId);
  checkExists(ticket, ticketId, workspace);
  return ticket;
}

/** Makes the ticket, and assigns it in the same commit. */
export async function createTicket(
  platform: Platform,
  draft: NewTicket,
  origin: Origin,
  assigning?: Assigning,
): Promise<TicketState> {
  if (draft.parentId) checkRoomForChild(await findTicket(platform, draft.parentId, draft.workspace));
  return changeTicket(platform, draft.ticketId, origin, {
    decide: ({ value }) => (value === "new" ? [{ type: "TicketCreated", data: draft }] : []),
    assigning,
  });
}

export interface Change {
  decide?: (ticket: TicketState) => NewTicketEvent[];
  assigning?: Assigning;
}

/** Records a decision and then an assignment, both or neither. */
export async function changeTicket(
  platform: Platform,
  ticketId: string,
  origin: Origin,
  { decide = () => [], assigning }: Change,
): Promise<TicketState> {
  const ticket = await withKey(platform, assigning?.keepKey ?? (async () => undefined), (credentialRef) =>
    platform.entities.update(ticketEntity, ticketId, origin, (first) =>
      inTurn(first, decide, (now) =>
        assigning ? assign(now, { ...assigning, sponsor: { ...assigning.sponsor, credentialRef } }) : [],
      ),
    ),
  );
  // The keeper does this too, but the parent's run may end before it gets there, and the parent would then be done.
  await reportToParent(platform, ticket, origin);
  return ticket;
}

export async function reportToParent(
  { entities }: Platform,
  child: TicketState,
  origin: Origin,
): Promise<TicketState | undefined> {
  const { parentId } = draftIn(child.context);
  if (!parentId) return undefined;
  return entities.update(ticketEntity, parentId, origin, (parent) => hearFromChild(parent, reportOf(child)));
}
