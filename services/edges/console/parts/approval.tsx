import { type ReactNode, useState } from "react";
import { Link } from "wouter";
import type { ApprovalRecord } from "../../../../schemas/api/approvals.ts";
import { client } from "../client.ts";
import { Action } from "./action.tsx";
import { Age } from "./status.tsx";

const PAGES: Record<string, string | undefined> = { run: "/runs", pipeline: "/pipelines" };

export function Approval({
  of: { approvalId, title, detail, requestedBy, requestedAt, entity },
}: {
  of: ApprovalRecord;
}): ReactNode {
  const [comment, setComment] = useState("");
  const answer = { params: { approvalId }, body: { comment: comment || undefined } };
  const page = PAGES[entity.kind];
  return (
    <article className="card approval">
      <header className="row">
        <strong>{title}</strong>
        <span className="last">{page ? <Link href={`${page}/${entity.id}`}>{requestedBy}</Link> : requestedBy}</span>
        <Age at={requestedAt} />
      </header>
      <pre tabIndex={0}>{detail}</pre>
      <div className="row">
        <input
          aria-label="Comment"
          placeholder="Comment (optional)"
          value={comment}
          onChange={({ target }) => setComment(target.value)}
        />
        <Action look="primary" act={() => client.call("POST /v1/approvals/{approvalId}/approve", answer)}>
          Approve
        </Action>
        <Action look="danger" act={() => client.call("POST /v1/approvals/{approvalId}/deny", answer)}>
          Deny
        </Action>
      </div>
    </article>
  );
}
