import { type ReactNode, useState } from "react";
import { Link } from "wouter";
import type { TicketStatus } from "../../../../schemas/ticket.ts";
import { PAGE_SIZE, usePaged } from "../api.ts";
import { client } from "../client.ts";
import { Choice } from "../parts/choice.tsx";
import { Composer } from "../parts/composer.tsx";
import { useAgentNames } from "../parts/messaging.ts";
import { Loaded } from "../parts/states.tsx";
import { Age, Status } from "../parts/status.tsx";
import { useHere, useTitle } from "../place.ts";
import { STATUSES, TicketView } from "./ticket.tsx";

export default function TicketsPage({ ticketId }: { ticketId?: string }): ReactNode {
  useTitle("Tickets");
  const { workspace } = useHere();
  const [assignee, agents] = [useState(""), useAgentNames()];
  const create = async (text: string): Promise<void> => {
    const [title = "", ...rest] = text.trim().split("\n");
    await client.call("POST /v1/tickets", {
      body: { workspace, title, description: rest.join("\n"), assignee: assignee[0] || undefined },
    });
  };
  if (ticketId) return <TicketView ticketId={ticketId} />;
  return (
    <>
      <h1>Tickets</h1>
      <Composer label="A new ticket. Its first line is the title" button="Create ticket" send={create}>
        <Choice label="Assignee" none="Unassigned" options={agents} state={assignee} verbatim />
      </Composer>
      <div className="board" role="region" aria-label="Board" tabIndex={0}>
        {STATUSES.map((status) => (
          <Lane key={status} status={status} />
        ))}
      </div>
    </>
  );
}

function Lane({ status }: { status: TicketStatus }): ReactNode {
  const { workspace } = useHere();
  const tickets = usePaged(
    ["tickets", workspace, status],
    async (before) =>
      (await client.call("GET /v1/tickets", { query: { workspace, status, before, limit: PAGE_SIZE } })).tickets,
    ({ ticketId }) => ticketId,
  );
  return (
    <section className="lane">
      <h2>
        <Status of={status} />{" "}
        <span className="muted">
          {tickets.data?.length}
          {tickets.more && "+"}
        </span>
      </h2>
      <Loaded from={tickets}>
        {(all) =>
          all.map(({ ticketId, title, assignee, updatedAt }) => (
            <Link key={ticketId} className="card ticket" href={`/tickets/${ticketId}`}>
              {title}
              <small className="muted">
                {assignee ?? "unassigned"}, <Age at={updatedAt} />
              </small>
            </Link>
          ))
        }
      </Loaded>
      {tickets.more && (
        <button type="button" onClick={tickets.more}>
          More
        </button>
      )}
    </section>
  );
}
