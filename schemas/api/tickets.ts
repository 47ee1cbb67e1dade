import { z } from "zod";
import { Id, Name } from "../names.ts";
import { Ticket, TicketComment, TicketDescription, TicketStatus, TicketTitle } from "../ticket.ts";
import { WorkspacePage } from "./page.ts";
import { PlaceWish } from "./place.ts";
import type { Route } from "./route.ts";
import { StartRun } from "./runs.ts";
import { FromWorkspace } from "./workspace.ts";

const params = z.object({ ticketId: Id });
const { author } = StartRun.shape;

/** What a person lends to the work that they ask for. */
export const Caller = StartRun.pick({ author: true, git: true, settings: true, credentials: true });
export type Caller = z.infer<typeof Caller>;

export const ticketRoutes = {
  "POST /v1/tickets": {
    summary:
      "Make a ticket. With an assignee, that agent starts on it, and the caller's key is kept until it has finished.",
    body: z.strictObject({
      ...FromWorkspace.shape,
      ...PlaceWish.shape,
      ...Caller.shape,
      title: TicketTitle,
      description: TicketDescription.default(""),
      assignee: Name.optional(),
      parentId: Id.optional(),
      spaceId: Id.optional().describe("By default its parent's, or else a new one."),
      ticketId: Name.optional().describe("Makes the request safe to repeat: a ticket with this id is made once."),
    }),
    response: Ticket,
  },
  "GET /v1/tickets": {
    summary: "List tickets, newest first.",
    query: WorkspacePage.extend({
      status: TicketStatus.optional(),
      assignee: Name.optional(),
      parentId: Id.optional(),
      orchestrationId: Id.optional(),
    }),
    response: z.object({ tickets: z.array(Ticket) }),
  },
  "GET /v1/tickets/{ticketId}": { summary: "Show a ticket.", params, response: Ticket },
  "GET /v1/tickets/{ticketId}/stream": {
    summary: "Stream a ticket as it is now and after each change, until it has finished or waits for a person.",
    params,
    response: Ticket,
    streams: true,
  },
  "POST /v1/tickets/{ticketId}/assign": {
    summary: "Give a ticket to an agent, and wake it.",
    params,
    body: z.strictObject({ ...FromWorkspace.partial().shape, ...Caller.shape, assignee: Name }),
    response: Ticket,
  },
  "POST /v1/tickets/{ticketId}/move": {
    summary:
      "Change a ticket's status. That stops a run that is at work on it, and cancelling also cancels its children.",
    params,
    body: z.strictObject({ status: TicketStatus, reason: TicketComment.optional(), author }),
    response: Ticket,
  },
  "POST /v1/tickets/{ticketId}/comments": {
    summary: "Comment on a ticket. Its next run is told.",
    params,
    body: z.strictObject({ text: TicketComment, author }),
    response: Ticket,
  },
} satisfies Record<string, Route>;
