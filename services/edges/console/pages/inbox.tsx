import type { ReactNode } from "react";
import { Link } from "wouter";
import type { ListedNotice } from "../../../../schemas/api/notices.ts";
import { PAGE_SIZE, useApi, usePaged } from "../api.ts";
import { client } from "../client.ts";
import { Action } from "../parts/action.tsx";
import { Approval } from "../parts/approval.tsx";
import { LongList } from "../parts/long-list.tsx";
import { Empty, Loaded } from "../parts/states.tsx";
import { Age, Status } from "../parts/status.tsx";
import { useHere, useTitle } from "../place.ts";

export default function InboxPage(): ReactNode {
  useTitle("Inbox");
  const { workspace } = useHere();
  const open = useApi("GET /v1/approvals", { query: { workspace, limit: PAGE_SIZE } });
  const notices = usePaged(
    ["notices", workspace],
    async (before) =>
      (
        await client.call("GET /v1/workspaces/{workspace}/notices", {
          params: { workspace },
          query: { before, limit: PAGE_SIZE },
        })
      ).notices,
    ({ noticeId }) => noticeId,
  );
  return (
    <>
      <h1>Inbox</h1>
      <h2>Approvals</h2>
      <Loaded from={open}>
        {({ approvals }) =>
          approvals.length === 0 ? (
            <Empty>Nothing waits for you.</Empty>
          ) : (
            approvals.map((each) => <Approval key={each.approvalId} of={each} />)
          )
        }
      </Loaded>
      <h2>Notices</h2>
      <Loaded from={notices}>
        {(all) =>
          all.length === 0 ? (
            <Empty>No notices yet.</Empty>
          ) : (
            <div className="card list">
              <LongList label="Notices" items={all} keyOf={({ noticeId }) => noticeId} onEnd={notices.more}>
                {(notice) => <Notice of={notice} />}
              </LongList>
            </div>
          )
        }
      </Loaded>
    </>
  );
}

function Notice({
  of: { noticeId, title, text, at, runId, status, incident, deliveries },
}: {
  of: ListedNotice;
}): ReactNode {
  const [level, failed] = [
    status ?? incident?.level,
    deliveries.find(({ error, status }) => error && status !== "delivered"),
  ];
  return (
    <article className="notice">
      <header className="row">
        <span className="clamped">{runId ? <Link href={`/runs/${runId}`}>{title}</Link> : title}</span>
        <span className="last">{level && <Status of={level} />}</span>
        <Age at={at} />
      </header>
      <p className="muted clamped">{text}</p>
      {failed && (
        <p className="row">
          Not delivered: {failed.error}
          <Action act={() => client.call("POST /v1/notices/{noticeId}/retry", { params: { noticeId } })}>
            Send again
          </Action>
        </p>
      )}
    </article>
  );
}
