import { followUpEntity, pendingIn } from "../../machines/follow-up/machine.ts";
import { orchestrationEntity } from "../../machines/orchestration/machine.ts";
import { ticketEntity } from "../../machines/ticket/machine.ts";
import { projectEntities } from "./entity-rows.ts";

export const ticketsProjection = projectEntities(ticketEntity, "stint_tickets", ({ value, context }) => ({
  status: value,
  assignee: context.assignee,
  parent_id: context.draft?.parentId,
  orchestration_id: context.draft?.orchestrationId,
}));

export const orchestrationsProjection = projectEntities(orchestrationEntity, "stint_orchestrations", ({ value }) => ({
  status: value,
}));

export const followUpsProjection = projectEntities(followUpEntity, "stint_follow_ups", (followUp) => ({
  status: pendingIn(followUp) ? "pending" : "over",
}));
