import { z } from "zod";
import { Approval, ApprovalAnswer, ApprovalOutcome } from "../events/approval.ts";
import { Id, Name, Timestamp } from "../names.ts";
import type { Route } from "./route.ts";

const ApprovalStatus = z.enum(["open", ...ApprovalOutcome.options]);

export const ApprovalRecord = Approval.extend({
  workspace: Name,
  entity: z.object({ kind: z.string(), id: Id }).describe("What waits: a run, a pipeline run or an orchestration."),
  correlationId: z.string().describe("For a run's request, the first run of its chain."),
  status: ApprovalStatus,
  requestedAt: Timestamp,
  answer: ApprovalAnswer.pick({ commandId: true, by: true, comment: true }).extend({ at: Timestamp }).optional(),
});
export type ApprovalRecord = z.infer<typeof ApprovalRecord>;

const params = z.object({ approvalId: Id });
const body = z.strictObject({
  by: ApprovalAnswer.shape.by.default("user").describe("Who answers."),
  comment: ApprovalAnswer.shape.comment,
});

export const approvalRoutes = {
  "GET /v1/approvals": {
    summary: "List requests for approval, newest first.",
    query: z.object({
      workspace: Name.optional(),
      status: z.enum([...ApprovalStatus.options, "any"]).default("open"),
      correlationId: Id.optional().describe("Only those of this chain of runs, with its subagents'."),
      limit: z.coerce.number().int().min(1).max(1000).default(50),
      before: Id.optional().describe("The last request of the page before."),
    }),
    response: z.object({ approvals: z.array(ApprovalRecord) }),
  },
  "GET /v1/approvals/{approvalId}": { summary: "Show a request for approval.", params, response: ApprovalRecord },
  "POST /v1/approvals/{approvalId}/approve": {
    summary: "Approve a request. The first answer counts, and giving it again changes nothing.",
    params,
    body,
    response: ApprovalRecord,
  },
  "POST /v1/approvals/{approvalId}/deny": {
    summary: "Deny a request. An agent is told the comment.",
    params,
    body,
    response: ApprovalRecord,
  },
} satisfies Record<string, Route>;
