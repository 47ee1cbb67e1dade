import { z } from "zod";
import { Id, Name, Timestamp } from "./names.ts";
import { TicketStatus } from "./ticket.ts";

export const OrchestrationStatus = z.enum(["proposed", "running", "completed", "failed", "denied", "cancelled"]);
export type OrchestrationStatus = z.infer<typeof OrchestrationStatus>;

export const OrchestrationReport = z.object({
  orchestrationId: Id,
  workspace: Name,
  spaceId: Id,
  runId: Id.describe("The run that proposed it."),
  approvalId: Id,
  goal: z.string(),
  status: OrchestrationStatus,
  tickets: z.array(
    z.object({
      id: Name.describe("Its name in the proposal, which needs refer to."),
      ticketId: Id.describe("It exists once the orchestration is approved."),
      title: z.string(),
      agent: Name,
      needs: z.array(Name),
      outcome: TicketStatus.optional().describe("Absent until it has finished."),
    }),
  ),
  createdAt: Timestamp,
});
export type OrchestrationReport = z.infer<typeof OrchestrationReport>;
