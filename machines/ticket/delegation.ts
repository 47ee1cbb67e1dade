import { StintError } from "../../schemas/errors.ts";
import { draftIn } from "./context.ts";
import { isFinal, statusOf, type TicketState } from "./machine.ts";

const MAX_DEPTH = 3;
const MAX_CHILDREN = 50;
/** Each finished run wakes the parent's agent, which could otherwise send the ticket back for ever. */
const MAX_RUNS_FOR_AGENTS = 10;

function refuse(code: string, message: string): never {
  throw new StintError("conflict", code, message);
}

/** `delegators` ends with the agent that asks. */
export function checkDelegation(delegators: string[], assignee: string, ticket?: TicketState): void {
  if (delegators.includes(assignee)) {
    const path = [...delegators, assignee].join(" -> ");
    refuse("delegation_cycle", `That would hand the work round in a circle (${path}). Do it, or choose another agent.`);
  }
  if (delegators.length > MAX_DEPTH) {
    refuse(
      "delegation_too_deep",
      `This work has been handed down ${MAX_DEPTH} times, which is the limit. Do it yourself.`,
    );
  }
  if ((ticket?.context.runCount ?? 0) >= MAX_RUNS_FOR_AGENTS) {
    refuse("ticket_worn_out", `The ticket has had ${MAX_RUNS_FOR_AGENTS} runs. Only a person can assign it again.`);
  }
}

export function checkRoomForChild(parent: TicketState): void {
  const { ticketId } = draftIn(parent.context);
  const status = statusOf(parent);
  if (isFinal(status)) refuse("ticket_closed", `The ticket ${ticketId} is ${status}. Reopen it to give it a child.`);
  if (parent.context.children.length >= MAX_CHILDREN) {
    refuse(
      "ticket_full",
      `The ticket ${ticketId} has ${MAX_CHILDREN} children, which is the limit. Finish with those.`,
    );
  }
}
