import { z } from "zod";
import { newId } from "../../../infra/new-id.ts";
import { MODES } from "../../../machines/modes.ts";
import { move } from "../../../machines/ticket/commands.ts";
import { draftIn } from "../../../machines/ticket/context.ts";
import { checkDelegation } from "../../../machines/ticket/delegation.ts";
import { inTurn, type TicketState, viewOf } from "../../../machines/ticket/machine.ts";
import { renderTicket, renderTicketLine } from "../../../machines/ticket/render.ts";
import { findAgent } from "../../../machines/workspace/agents.ts";
import { workspaceEntity } from "../../../machines/workspace/workspace.ts";
import type { Author } from "../../../schemas/events/space.ts";
import { Id } from "../../../schemas/names.ts";
import type { RunRequest } from "../../../schemas/run.ts";
import { TicketComment, TicketDescription, TicketStatus, TicketTitle } from "../../../schemas/ticket.ts";
import { pageOfStates } from "../../common/entity-pages.ts";
import { copyOf, sponsorIn } from "../../common/sponsors.ts";
import { type Assigning, changeTicket, createTicket, findTicket } from "../../common/tickets.ts";
import type { Hold } from "../hold.ts";
import { defineOwnTool, type OwnTool } from "./own-tool.ts";

const LISTED_TICKETS = 50;

/** A subagent that could wake others would have more reach than the task that it was given. */
const forTopLevelRuns = { group: "tickets", isOffered: ({ depth }: RunRequest) => depth === 0 } as const;

const create = defineOwnTool({
  ...forTopLevelRuns,
  name: "create_ticket",
  description:
    "File a ticket. An assignee starts on it in this space. If you work on a ticket, this is its child: " +
    "end your run, and you are woken when it has finished.",
  input: z.strictObject({
    title: TicketTitle,
    description: TicketDescription.default(""),
    assignee: z.string().optional(),
  }),
  readOnly: false,
  async run({ assignee, ...text }, { hold }) {
    const { workspace, spaceId, wake } = hold.request;
    const assigning = assignee === undefined ? undefined : await delegateTo(hold, assignee);
    // Nobody works on one without an assignee, so a parent would wait for it for ever.
    const parentId = assigning && wake.ticketId;
    const draft = { ...text, ticketId: newId("ticket"), workspace, spaceId, parentId, createdBy: authorIn(hold) };
    return renderTicketLine(viewOf(await createTicket(hold.bench.platform, draft, hold.origin, assigning)));
  },
});

const update = defineOwnTool({
  ...forTopLevelRuns,
  name: "update_ticket",
  description:
    "Comment on a ticket, move your own, or move or assign one that you filed. " +
    "Your own becomes done with your last reply, unless you have moved it.",
  input: z.strictObject({
    ticket_id: Id,
    comment: TicketComment.optional(),
    status: TicketStatus.optional(),
    assignee: z.string().optional(),
  }),
  readOnly: false,
  async run({ ticket_id: ticketId, comment, status, assignee }, { hold }) {
    const { bench, request, origin } = hold;
    const by = authorIn(hold);
    const ticket = await findTicket(bench.platform, ticketId, request.workspace);
    const { createdBy } = draftIn(ticket.context);
    const hasFiledIt = createdBy.kind === "agent" && createdBy.name === by.name;
    if (assignee !== undefined && !hasFiledIt)
      throw new Error("Not changed: you can assign only tickets that you filed.");
    if (status && !hasFiledIt && ticket.context.assignee !== by.name) {
      throw new Error("Not changed: the ticket is neither yours nor filed by you. Comment on it instead.");
    }
    const changed = await changeTicket(bench.platform, ticketId, origin, {
      decide: (first) =>
        inTurn(
          first,
          () => (comment ? [{ type: "TicketCommented", data: { by, text: comment } }] : []),
          (now) => (status ? move(now, { to: status, by, reason: comment, runId: request.rootRunId }) : []),
        ),
      assigning: assignee === undefined ? undefined : await delegateTo(hold, assignee, ticket),
    });
    return renderTicketLine(viewOf(changed));
  },
});

const get = defineOwnTool({
  group: "tickets",
  name: "get_ticket",
  description: "Read a ticket. Without an id, list the workspace's newest tickets.",
  input: z.strictObject({ ticket_id: Id.optional() }),
  readOnly: true,
  async run({ ticket_id: ticketId }, { hold: { bench, request } }) {
    const { platform } = bench;
    const { workspace } = request;
    if (ticketId) return renderTicket(viewOf(await findTicket(platform, ticketId, workspace)));
    const page = { limit: LISTED_TICKETS, where: { workspace } };
    const tickets = await pageOfStates<TicketState>(platform.database, "stint_tickets", page);
    return tickets.map((ticket) => renderTicketLine(viewOf(ticket))).join("\n") || "There are no tickets.";
  },
});

export const ticketTools: readonly OwnTool[] = [create, update, get];

function authorIn({ request }: Hold): Author {
  return { kind: "agent", name: request.agent.name };
}

async function delegateTo(hold: Hold, name: string, ticket?: TicketState): Promise<Assigning> {
  const { request } = hold;
  const { platform } = hold.bench;
  const { workspace, mode, wake, agent, credentialRef } = request;
  if (MODES[mode].readOnly) {
    throw new Error(`A run in ${mode} mode cannot start work that changes files. Leave the assignee to a person.`);
  }
  // The assignee's spend would escape the goal's budget.
  if (wake.goalId) throw new Error("Work on a goal assigns no tickets. Use a subagent, or leave out the assignee.");
  const { settings } = await platform.entities.load(workspaceEntity, workspace);
  const assignee = findAgent(workspace, settings, name).name;
  const own = wake.ticketId ? await findTicket(platform, wake.ticketId) : undefined;
  const delegators = [...(own?.context.delegators ?? []), agent.name];
  checkDelegation(delegators, assignee, ticket);
  const sponsor = sponsorIn(request);
  return { assignee, delegators, by: authorIn(hold), sponsor, keepKey: copyOf(platform, credentialRef) };
}
