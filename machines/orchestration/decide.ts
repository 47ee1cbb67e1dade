import { StintError } from "../../schemas/errors.ts";
import type { ApprovalOutcome } from "../../schemas/events/approval.ts";
import type { NewOrchestrationEvent, Proposal, TicketOutcome } from "../../schemas/events/orchestration.ts";
import type { NewTicket } from "../../schemas/events/ticket.ts";
import type { OrchestrationStatus } from "../../schemas/orchestration.ts";
import { MAX_TITLE_CHARS } from "../../schemas/ticket.ts";
import { releaseKeyOf } from "../sponsor.ts";
import { firstChars } from "../text/cut.ts";
import { describeOutcome } from "../ticket/wake.ts";
import { approvalIdOf, type OrchestrationState, proposalIn, ticketIdOf } from "./machine.ts";

export type Item = Proposal["tickets"][number];

export function propose({ value }: OrchestrationState, proposal: Proposal, agent: string): NewOrchestrationEvent[] {
  if (value !== "new") return [];
  const describe = ({ id, agent: assignee, needs, title, description }: Item): string =>
    `${id}, for ${assignee}${needs.length > 0 ? `, after ${needs.join(", ")}` : ""}: ${title}\n${description}`;
  const approval = {
    approvalId: approvalIdOf(proposal),
    title: `Create the tickets for: ${firstChars(proposal.goal.replace(/\s+/g, " "), MAX_TITLE_CHARS)}`,
    detail: [proposal.goal, ...proposal.tickets.map(describe)].join("\n\n"),
    requestedBy: agent,
  };
  return [
    { type: "OrchestrationProposed", data: proposal },
    { type: "ApprovalRequested", data: approval },
  ];
}

export function settleApproval({ value, context }: OrchestrationState): NewOrchestrationEvent[] {
  if (value !== "proposed" || !context.answer) return [];
  const proposal = proposalIn(context);
  return context.answer.approved
    ? [settled(proposal, "approved")]
    : [settled(proposal, "denied"), ...end(proposal, "denied")];
}

export function hearFromTicket(
  { value, context }: OrchestrationState,
  outcome: TicketOutcome,
): NewOrchestrationEvent[] {
  if (value !== "running" || context.outcomes[outcome.ticketId]) return [];
  const proposal = proposalIn(context);
  const all = [...Object.values(context.outcomes), outcome];
  const status = all.every((each) => each?.status === "done") ? "completed" : "failed";
  return [
    { type: "orchestration.ticket_finished", data: outcome },
    ...(all.length === proposal.tickets.length ? end(proposal, status) : []),
  ];
}

export function cancel({ value, context }: OrchestrationState): NewOrchestrationEvent[] {
  const proposal = proposalIn(context);
  if (value === "proposed") return [settled(proposal, "withdrawn"), ...end(proposal, "cancelled")];
  if (value === "running") return end(proposal, "cancelled");
  if (value === "cancelled") return [];
  const message = `The orchestration ${proposal.orchestrationId} has ended as ${value}, so there is nothing to cancel.`;
  throw new StintError("conflict", "orchestration_ended", message);
}

function settled(proposal: Proposal, outcome: ApprovalOutcome): NewOrchestrationEvent {
  return { type: "ApprovalSettled", data: { approvalId: approvalIdOf(proposal), outcome } };
}

function end({ sponsor }: Proposal, status: OrchestrationStatus): NewOrchestrationEvent[] {
  return [{ type: "OrchestrationEnded", data: { status } }, ...releaseKeyOf(sponsor)];
}

/** All work in the proposer's space, so that each finds the files that those before it left. */
export function draftOf(proposal: Proposal, { id, title, description }: Item): NewTicket {
  const { orchestrationId, workspace, spaceId } = proposal;
  return {
    ticketId: ticketIdOf(proposal, id),
    workspace,
    title: firstChars(title, MAX_TITLE_CHARS),
    description,
    createdBy: { kind: "system", name: orchestrationId },
    spaceId,
    orchestrationId,
  };
}

/** What becomes of a ticket that has not started, now that some of those that it needs may have finished. */
export function fateOf(
  { context }: OrchestrationState,
  { needs }: Item,
): { do: "wait" } | { do: "assign"; note: string } | { do: "cancel"; reason: string } {
  const proposal = proposalIn(context);
  const needed = proposal.tickets.filter(({ id }) => needs.includes(id));
  const finished = needed.flatMap(({ id, title }) => {
    const outcome = context.outcomes[ticketIdOf(proposal, id)];
    return outcome ? { ...outcome, title } : [];
  });
  const lost = finished.find(({ status }) => status !== "done");
  if (lost) return { do: "cancel", reason: `It needs ${lost.ticketId}, which ended as ${lost.status}.` };
  if (finished.length < needed.length) return { do: "wait" };
  return { do: "assign", note: [`It is a part of: ${proposal.goal}`, ...finished.map(describeOutcome)].join("\n\n") };
}
