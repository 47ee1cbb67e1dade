import { newId } from "../../../../infra/new-id.ts";
import type { Platform } from "../../../../infra/platform.ts";
import { deriveId } from "../../../../machines/derive-id.ts";
import { checkUsable } from "../../../../machines/space/dispatch.ts";
import { spaceEntity } from "../../../../machines/space/space.ts";
import { move } from "../../../../machines/ticket/commands.ts";
import { draftIn } from "../../../../machines/ticket/context.ts";
import { isAtRest, ticketEntity, type TicketState, viewOf } from "../../../../machines/ticket/machine.ts";
import type { ParsedInput } from "../../../../schemas/api/routes.ts";
import type { ticketRoutes } from "../../../../schemas/api/tickets.ts";
import { StintError } from "../../../../schemas/errors.ts";
import type { NewTicket } from "../../../../schemas/events/ticket.ts";
import type { Ticket } from "../../../../schemas/ticket.ts";
import { pageOfStates } from "../../../common/entity-pages.ts";
import { placeFor } from "../../../common/places.ts";
import { type Assigning, type Change, changeTicket, createTicket, findTicket } from "../../../common/tickets.ts";
import { lend, personCalled } from "../actions/lend.ts";
import { openSpace, syncWorkspace } from "../actions/open-space.ts";
import { queryReadModels } from "../queries/read-models.ts";
import type { Handlers } from "./handler.ts";

type Creation = ParsedInput<"POST /v1/tickets">["body"];

export const ticketHandlers: Handlers<keyof typeof ticketRoutes> = {
  async "POST /v1/tickets"({ body }, { platform }) {
    const { ticketId = newId("ticket"), workspace, title, description, parentId, assignee, author } = body;
    const earlier = await platform.entities.load(ticketEntity, ticketId);
    if (earlier.context.draft?.workspace === workspace) return viewOf(earlier);
    if (earlier.context.draft) {
      throw new StintError("conflict", "ticket_id_taken", `The ticket id ${ticketId} is taken. Choose another.`);
    }
    const assigning = assignee ? await assigningTo(platform, assignee, { ticketId, workspace }, body) : undefined;
    const where = await whereToWork(platform, ticketId, body);
    const draft = { ...where, ticketId, workspace, title, description, parentId, createdBy: personCalled(author) };
    return viewOf(await createTicket(platform, draft, { workspace, correlationId: ticketId }, assigning));
  },

  async "GET /v1/tickets"({ query: { parentId, orchestrationId, limit, before, ...filter } }, { platform }) {
    const where = { ...filter, parent_id: parentId, orchestration_id: orchestrationId };
    const tickets = await queryReadModels(platform, (db) =>
      pageOfStates<TicketState, "stint_tickets">(db, "stint_tickets", { where, limit, before }),
    );
    return { tickets: tickets.map(viewOf) };
  },

  "GET /v1/tickets/{ticketId}": async ({ params }, { platform }) => viewOf(await findTicket(platform, params.ticketId)),

  async "GET /v1/tickets/{ticketId}/stream"({ params: { ticketId } }, { platform, signal }) {
    let shown: TicketState | undefined;
    await findTicket(platform, ticketId);
    return async (emit) => {
      for await (const _commit of platform.journal.follow({ kind: "ticket", id: ticketId }, 0, signal)) {
        const ticket = await findTicket(platform, ticketId);
        if (ticket !== shown) await emit(viewOf((shown = ticket)), { resumable: false });
        if (isAtRest(ticket)) return;
      }
    };
  },

  "POST /v1/tickets/{ticketId}/assign": ({ params, body }, { platform }) =>
    change(platform, params.ticketId, async (draft) => ({
      assigning: await assigningTo(platform, body.assignee, draft, body),
    })),

  "POST /v1/tickets/{ticketId}/move": ({ params, body: { status, reason, author } }, { platform }) =>
    change(platform, params.ticketId, () => ({
      decide: (ticket) => move(ticket, { to: status, by: personCalled(author), reason }),
    })),

  "POST /v1/tickets/{ticketId}/comments": ({ params, body: { text, author } }, { platform }) =>
    change(platform, params.ticketId, () => ({
      decide: () => [{ type: "TicketCommented", data: { text, by: personCalled(author) } }],
    })),
};

async function change(
  platform: Platform,
  ticketId: string,
  changeFor: (draft: NewTicket) => Change | Promise<Change>,
): Promise<Ticket> {
  const draft = draftIn((await findTicket(platform, ticketId)).context);
  const origin = { workspace: draft.workspace, correlationId: ticketId };
  return viewOf(await changeTicket(platform, ticketId, origin, await changeFor(draft)));
}

/** What a person assigns has not been handed down by anyone. */
async function assigningTo(
  platform: Platform,
  agent: string,
  { ticketId, workspace }: Pick<NewTicket, "ticketId" | "workspace">,
  caller: Parameters<typeof lend>[2],
): Promise<Assigning> {
  const trial = { runId: ticketId, agent, task: "", wake: { reason: "assignment" } } as const;
  return { ...(await lend(platform, workspace, caller, trial)).assigning, delegators: [] };
}

/** One that starts now has its copy made now. One for the backlog is copied when its first run starts. */
async function whereToWork(
  platform: Platform,
  ticketId: string,
  request: Creation,
): Promise<Pick<NewTicket, "spaceId" | "place">> {
  const workspace = await syncWorkspace(platform, request);
  if (request.spaceId) {
    checkUsable(await platform.entities.load(spaceEntity, request.spaceId), request.spaceId, request.workspace);
    return { spaceId: request.spaceId };
  }
  if (request.parentId) {
    const { spaceId, place } = draftIn((await findTicket(platform, request.parentId, request.workspace)).context);
    return { spaceId, place };
  }
  const spaceId = deriveId("space", "ticket", ticketId);
  const created = request.assignee
    ? await openSpace(platform, { ...request, spaceId }, workspace, undefined)
    : undefined;
  return { spaceId, place: created?.data.place ?? (await placeFor(platform.home, spaceId, workspace, request)) };
}
