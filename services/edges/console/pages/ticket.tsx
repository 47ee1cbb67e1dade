import type { ReactNode } from "react";
import { Link } from "wouter";
import { formatCost } from "../../../../machines/text/cost.ts";
import type { Ticket, TicketStatus } from "../../../../schemas/ticket.ts";
import { useAction, useApi } from "../api.ts";
import { client } from "../client.ts";
import { Choice } from "../parts/choice.tsx";
import { Composer } from "../parts/composer.tsx";
import { Markdown } from "../parts/markdown.tsx";
import { useAgentNames } from "../parts/messaging.ts";
import { Loaded, Problem } from "../parts/states.tsx";
import { Age, Facts, inWords, Status } from "../parts/status.tsx";
import { useHere } from "../place.ts";

export const STATUSES: TicketStatus[] = [
  "backlog",
  "open",
  "inProgress",
  "blocked",
  "inReview",
  "done",
  "failed",
  "cancelled",
];

export function TicketView({ ticketId }: { ticketId: string }): ReactNode {
  return (
    <Loaded from={useApi("GET /v1/tickets/{ticketId}", { params: { ticketId } })}>
      {(ticket) => <Details of={ticket} />}
    </Loaded>
  );
}

function Details({ of: ticket }: { of: Ticket }): ReactNode {
  const params = { ticketId: ticket.ticketId };
  const agents = useAgentNames();
  const assign = useAction((assignee: string) =>
    client.call("POST /v1/tickets/{ticketId}/assign", { params, body: { assignee } }),
  );
  const move = useAction((status: string) =>
    client.call("POST /v1/tickets/{ticketId}/move", { params, body: { status: status as TicketStatus } }),
  );
  const comment = async (text: string): Promise<void> => {
    await client.call("POST /v1/tickets/{ticketId}/comments", { params, body: { text } });
  };
  return (
    <>
      <header className="row">
        <h1>{ticket.title}</h1>
        <Status of={ticket.status} />
        <span className="last" />
        {useHere().mayAct && (
          <>
            <Choice label="Assign" none="Assign to…" options={agents} state={["", assign.mutate]} verbatim />
            <Choice label="Move" none="Move to…" options={STATUSES} state={["", move.mutate]} />
          </>
        )}
      </header>
      <Problem error={assign.error ?? move.error} />
      <Facts
        of={{
          Assignee: ticket.assignee,
          "Made by": ticket.createdBy.name,
          Cost: formatCost(ticket.costCents),
          Reason: ticket.reason,
          Parent: ticket.parentId && <Link href={`/tickets/${ticket.parentId}`}>{ticket.parentId}</Link>,
        }}
      />
      {ticket.description && (
        <div className="card">
          <Markdown text={ticket.description} />
        </div>
      )}
      {ticket.summary && (
        <div className="card">
          <h2>Latest answer</h2>
          <Markdown text={ticket.summary} />
        </div>
      )}
      {ticket.children.map(({ ticketId, title, status }) => (
        <p key={ticketId} className="row">
          <Status of={status} /> <Link href={`/tickets/${ticketId}`}>{title}</Link>
        </p>
      ))}
      {ticket.runs.map(({ runId, reason, status = "running" }) => (
        <p key={runId} className="row">
          <Status of={status} /> <Link href={`/runs/${runId}`}>Run for {inWords(reason)}</Link>
        </p>
      ))}
      {ticket.comments.map(({ by, text, at }) => (
        <article key={at + text} className="card">
          <strong>{by.name}</strong> <Age at={at} />
          <Markdown text={text} />
        </article>
      ))}
      <Composer label="Comment. The ticket's next run is told" button="Comment" send={comment} />
    </>
  );
}
