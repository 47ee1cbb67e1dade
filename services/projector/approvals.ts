import { sql, type Transaction } from "kysely";
import type { Commit } from "../../infra/journal/commit.ts";
import type { Projection } from "../../infra/postgres/projection.ts";
import type { Tables } from "../../infra/postgres/tables.ts";
import { approvalEventsIn, foldApprovals, isApprovalType } from "../../machines/approval-record.ts";
import type { ApprovalRecord } from "../../schemas/api/approvals.ts";
import { purgedRunsIn } from "./commits.ts";

/** The inbox: the requests for approval of every kind of entity. */
export const approvalsProjection: Projection = {
  wants: (_kind, type) => isApprovalType(type),
  async apply(transaction, commits) {
    await applyApprovals(transaction, commits);
    for (const { entity, origin } of purgedRunsIn(commits)) {
      await transaction
        .deleteFrom("stint_approvals")
        .where((where) => where.and({ workspace: origin.workspace, correlation_id: origin.correlationId }))
        .where(sql`strpos(record, ${`"id":"${entity.id}"`})`, ">", 0)
        .execute();
    }
  },
};

async function applyApprovals(transaction: Transaction<Tables>, commits: Commit[]): Promise<void> {
  const ids = commits.flatMap(approvalEventsIn).map(({ data }) => data.approvalId);
  if (ids.length === 0) return;
  const known = await transaction.selectFrom("stint_approvals").selectAll().where("approval_id", "in", ids).execute();
  const records = new Map(known.map((row) => [row.approval_id, JSON.parse(row.record) as ApprovalRecord]));
  for (const commit of commits) foldApprovals(records, commit);
  if (records.size === 0) return;
  await transaction
    .insertInto("stint_approvals")
    .values(
      [...records.values()].map((record) => ({
        approval_id: record.approvalId,
        workspace: record.workspace,
        correlation_id: record.correlationId,
        status: record.status,
        requested_at: record.requestedAt,
        record: JSON.stringify(record),
      })),
    )
    .onConflict((conflict) =>
      conflict
        .column("approval_id")
        .doUpdateSet((row) => ({ status: row.ref("excluded.status"), record: row.ref("excluded.record") })),
    )
    .execute();
}
