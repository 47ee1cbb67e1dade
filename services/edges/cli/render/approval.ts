import type { ApprovalRecord } from "../../../../schemas/api/approvals.ts";
import { formatAge } from "../../format.ts";
import { visible } from "../output.ts";

/** All of what is to be approved, indented so that none of it can pass for Stint's own words. */
export function describeApproval(approval: ApprovalRecord): string {
  const { approvalId, status, requestedBy, requestedAt, expiresAt, answer, title, detail } = approval;
  const state =
    status === "open" ? expiresAt && openUntil(new Date(expiresAt)) : `${status}${answer ? ` by ${answer.by}` : ""}`;
  return [
    [`${approvalId}: asked by ${requestedBy} ${formatAge(requestedAt)}`, state].filter(Boolean).join(", "),
    `  ${title}`,
    ...detail.split("\n").map((line) => `  | ${line}`),
  ]
    .map(visible)
    .join("\n");
}

/** A request outlasts its time by as long as the server's machine has slept. */
function openUntil(time: Date): string {
  if (time.getTime() <= Date.now()) return "open";
  return `open until ${time.toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "medium" })}`;
}
