import { text as readAll } from "node:stream/consumers";
import type { Command } from "commander";
import type { Ticket, TicketStatus } from "../../../../schemas/ticket.ts";
import type { StintClient } from "../../client/client.ts";
import { formatAge, formatCost } from "../../format.ts";
import { userName } from "../caller.ts";
import { connect } from "../connect.ts";
import { EXIT_CANCELLED, EXIT_ERROR, EXIT_LIMIT } from "../exit-codes.ts";
import { lending, type LimitOptions, withLimitOptions } from "../lending.ts";
import { addListing } from "../listing.ts";
import { JSON_OPTION, type JsonOption, oneLine, print, printEither, printJson, say } from "../output.ts";
import { formatStatus, printTicket } from "../render/ticket.ts";
import { subcommandsOf } from "../subcommands.ts";
import { localWorkspace, noteWaiting } from "../workspace.ts";

/** A status that is missing here waits for a person. */
const EXIT_CODES: Partial<Record<TicketStatus, number>> = { done: 0, failed: EXIT_ERROR, cancelled: EXIT_CANCELLED };
const WAIT_OPTION = ["--wait", "wait until it has finished or needs a person"] as const;

type AssignOptions = JsonOption & LimitOptions & { wait?: boolean };
type CreateOptions = AssignOptions & {
  agent?: string;
  parent?: string;
  space?: string;
  inPlace?: boolean;
  id?: string;
};

export function addTicketCommands(program: Command): void {
  const group = program.command("ticket").description("keep track of work, and give it to agents");
  withLimitOptions(group.command("create"))
    .description("make a ticket, and print its id")
    .argument("<title>")
    .argument("[description]", "with -, it is read from standard input")
    .option("--agent <name>", "assign it, which starts the agent; otherwise it goes to the backlog")
    .option("--parent <ticket>", "make it a child of this ticket, in the same space")
    .option("--space <id>", "work in this space, and not in a new one")
    .option("--in-place", "work in the current folder, and not in a copy of its repository")
    .option("--id <ticket-id>", "choose the ticket's id; asking again with it makes no second ticket")
    .option(...WAIT_OPTION)
    .option(...JSON_OPTION)
    .action(create);

  addListing<Ticket, { agent?: string; parent?: string }>(group, {
    things: "tickets",
    fetch: async (client, { agent: assignee, parent: parentId, ...query }) =>
      (await client.call("GET /v1/tickets", { query: { ...query, assignee, parentId } })).tickets,
    columns: {
      TICKET: ({ ticketId }) => ticketId,
      STATUS: formatStatus,
      AGENT: ({ assignee }) => assignee,
      COST: ({ costCents }) => formatCost(costCents),
      CREATED: ({ createdAt }) => formatAge(createdAt),
      TITLE: ({ title }) => oneLine(title, 60),
    },
  })
    .option("--status <status>", "only those with this status")
    .option("--agent <name>", "only this agent's")
    .option("--parent <ticket>", "only this ticket's children");

  const command = subcommandsOf(group, "<ticket>");
  command("show", "show a ticket with its runs, children and comments").action(
    async (ticketId: string, { json }: JsonOption) => {
      const ticket = await (await connect()).call("GET /v1/tickets/{ticketId}", { params: { ticketId } });
      (json ? printJson : printTicket)(ticket);
    },
  );
  withLimitOptions(command("assign", "give a ticket to an agent, and wake it"))
    .argument("<agent>")
    .option(...WAIT_OPTION)
    .action(async (ticketId: string, assignee: string, options: AssignOptions) => {
      const workspace = await localWorkspace();
      const body = { ...lending(workspace, options), assignee };
      const client = await connect();
      const ticket = await client.call("POST /v1/tickets/{ticketId}/assign", { params: { ticketId }, body });
      await noteWaiting(client, workspace);
      await report(client, ticket, options);
    });
  command("move", "change a ticket's status; that stops a run that is at work on it")
    .argument("<status>", "backlog, open, inProgress, blocked, inReview, done, failed or cancelled")
    .argument("[reason]")
    .action(async (ticketId: string, status: TicketStatus, reason: string | undefined, { json }: JsonOption) => {
      const request = { params: { ticketId }, body: { status, reason, author: userName() } };
      const ticket = await (await connect()).call("POST /v1/tickets/{ticketId}/move", request);
      printEither(json, ticket, `${ticketId} is ${ticket.status}.`);
    });
  command("comment", "add a comment, which the ticket's next run is told")
    .argument("<text>")
    .action(async (ticketId: string, text: string, { json }: JsonOption) => {
      const request = { params: { ticketId }, body: { text, author: userName() } };
      const ticket = await (await connect()).call("POST /v1/tickets/{ticketId}/comments", request);
      printEither(json, ticket, `Commented on ${ticketId}.`);
    });
  command("wait", "wait until a ticket has finished or needs a person; leaving only detaches").action(
    async (ticketId: string, options: JsonOption) => waitFor(await connect(), ticketId, options),
  );
}

async function create(title: string, given: string | undefined, options: CreateOptions): Promise<void> {
  const [description, workspace] = await Promise.all([
    given === "-" ? readAll(process.stdin) : given,
    localWorkspace(),
  ]);
  const { agent: assignee, parent: parentId, space: spaceId, id: ticketId, inPlace } = options;
  const where = { parentId, spaceId, inPlace, folder: workspace.folder };
  const client = await connect();
  const body = { ...lending(workspace, options), ...where, title, description, assignee, ticketId };
  const ticket = await client.call("POST /v1/tickets", { body });
  if (assignee) await noteWaiting(client, workspace);
  await report(client, ticket, options);
}

async function report(client: StintClient, ticket: Ticket, options: AssignOptions): Promise<void> {
  const { ticketId, assignee, runs } = ticket;
  const run = runs.at(-1);
  if (run && !run.status) say(`${assignee} works on ${ticketId}. Watch with: stint logs -f ${run.runId}`);
  if (options.wait) await waitFor(client, ticketId, options);
  else printEither(options.json, ticket, ticketId);
}

async function waitFor(client: StintClient, ticketId: string, { json }: JsonOption): Promise<void> {
  const params = { ticketId };
  let said: string | undefined;
  for await (const ticket of client.stream("GET /v1/tickets/{ticketId}/stream", { params })) {
    const status = formatStatus(ticket);
    if (!json && status !== said) say(`${ticketId} is ${(said = status)}.`);
  }
  const ticket = await client.call("GET /v1/tickets/{ticketId}", { params });
  const { status, reason, summary, runs } = ticket;
  if (json) printJson(ticket);
  else if (summary) print(summary);
  if (reason && !summary?.includes(reason)) say(`stint: ${reason}`);
  if (!json && runs[0]) say(`See the work with: stint diff ${runs[0].runId}`);
  process.exitCode = EXIT_CODES[status] ?? EXIT_LIMIT;
}
