import type { ApprovalRecord } from "../schemas/api/approvals.ts";
import type { Origin } from "../schemas/commit.ts";
import { type ApprovalEvent, approvalEvents } from "../schemas/events/approval.ts";
import type { EntityRef } from "../schemas/events/entities.ts";

/** A commit of any kind of entity. */
interface Recorded {
  entity: EntityRef;
  origin: Origin;
  events: readonly { type: string }[];
}

export const isApprovalType = (type: string): boolean => Object.hasOwn(approvalEvents, type);

export function approvalEventsIn({ events }: Recorded): ApprovalEvent[] {
  return events.filter((event): event is ApprovalEvent => isApprovalType(event.type));
}

/** Brings the records, by approval id, up to date with a commit. The first answer counts, and the entity has the last word. */
export function foldApprovals(records: Map<string, ApprovalRecord>, commit: Recorded): void {
  const { entity, origin } = commit;
  for (const event of approvalEventsIn(commit)) {
    const { approvalId } = event.data;
    const record = records.get(approvalId);
    if (event.type === "ApprovalRequested") {
      const { workspace, correlationId } = origin;
      records.set(approvalId, {
        ...event.data,
        workspace,
        correlationId,
        entity,
        status: "open",
        requestedAt: event.at,
      });
    } else if (event.type === "ApprovalSettled" && record) {
      records.set(approvalId, { ...record, status: event.data.outcome });
    } else if (event.type === "approval.answered" && record?.status === "open") {
      const { approved, commandId, by, comment } = event.data;
      const answer = { commandId, by, comment, at: event.at };
      records.set(approvalId, { ...record, status: approved ? "approved" : "denied", answer });
    }
  }
}
