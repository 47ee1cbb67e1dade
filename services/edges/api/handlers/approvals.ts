import { newId } from "../../../../infra/new-id.ts";
import type { Platform } from "../../../../infra/platform.ts";
import { newestFirst } from "../../../../infra/postgres/paging.ts";
import { foldApprovals } from "../../../../machines/approval-record.ts";
import { runThatAsked } from "../../../../machines/run/approval.ts";
import type { ApprovalRecord, approvalRoutes } from "../../../../schemas/api/approvals.ts";
import { StintError } from "../../../../schemas/errors.ts";
import type { ApprovalAnswer } from "../../../../schemas/events/approval.ts";
import type { EntityRef } from "../../../../schemas/events/entities.ts";
import { queryReadModels } from "../queries/read-models.ts";
import type { Handlers } from "./handler.ts";

export const approvalHandlers: Handlers<keyof typeof approvalRoutes> = {
  async "GET /v1/approvals"({ query: { workspace, status, correlationId, limit, before } }, { platform }) {
    const filter = { workspace, status: status === "any" ? undefined : status, correlation_id: correlationId };
    const rows = await queryReadModels(platform, (db) =>
      db
        .selectFrom("stint_approvals")
        .select("record")
        .where((where) => where.and(filter))
        .$call(newestFirst("stint_approvals", ["requested_at", "approval_id"], { limit, before }))
        .execute(),
    );
    return { approvals: rows.map(({ record }) => JSON.parse(record) as ApprovalRecord) };
  },

  "GET /v1/approvals/{approvalId}": ({ params }, { platform }) => findApproval(platform, params.approvalId),

  "POST /v1/approvals/{approvalId}/approve": ({ params, body }, { platform }) =>
    answer(platform, { ...params, ...body, approved: true }),

  "POST /v1/approvals/{approvalId}/deny": ({ params, body }, { platform }) =>
    answer(platform, { ...params, ...body, approved: false }),
};

async function answer(platform: Platform, given: Omit<ApprovalAnswer, "commandId">): Promise<ApprovalRecord> {
  const { approvalId, approved } = given;
  let record = await findApproval(platform, approvalId);
  if (record.status === "open") {
    const { entity, workspace, correlationId } = record;
    await platform.journal.send(entity as EntityRef, { workspace, correlationId }, [
      { type: "approval.answered", data: { ...given, commandId: newId("cmd") } },
    ]);
    // Another person may have answered in between.
    record = (await readApproval(platform, entity, approvalId)) ?? record;
  }
  if (record.status === (approved ? "approved" : "denied")) return record;
  const how = `${record.status}${record.answer ? `, answered by ${record.answer.by}` : ""}`;
  const message = `The request ${approvalId} is no longer open (${how}). See the open ones with stint approvals.`;
  throw new StintError("conflict", "approval_settled", message);
}

/** A run's request is found by its id, and so can be answered while Postgres is down. */
async function findApproval(platform: Platform, approvalId: string): Promise<ApprovalRecord> {
  const runId = runThatAsked(approvalId);
  const ofRun = runId && (await readApproval(platform, { kind: "run", id: runId }, approvalId));
  if (ofRun) return ofRun;
  const row = await queryReadModels(platform, (db) =>
    db.selectFrom("stint_approvals").select("record").where("approval_id", "=", approvalId).executeTakeFirst(),
  );
  const record = row && (await readApproval(platform, (JSON.parse(row.record) as ApprovalRecord).entity, approvalId));
  if (record) return record;
  const message = `There is no request ${approvalId}. See the open ones with stint approvals.`;
  throw new StintError("notFound", "approval_not_found", message);
}

/** From the journal, which a view may lag behind. */
async function readApproval(
  { journal }: Platform,
  entity: ApprovalRecord["entity"],
  approvalId: string,
): Promise<ApprovalRecord | undefined> {
  const records = new Map<string, ApprovalRecord>();
  // A paused run settles nothing, so its request's timer counts by itself.
  let isOverdue = false;
  for await (const commit of journal.read(entity as EntityRef)) {
    foldApprovals(records, commit);
    isOverdue ||= commit.events.some((event) => event.type === "timer.fired" && event.data.timerId === approvalId);
  }
  const record = records.get(approvalId);
  return isOverdue && record?.status === "open" ? { ...record, status: "expired" } : record;
}
