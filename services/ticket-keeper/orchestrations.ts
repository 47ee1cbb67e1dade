import type { Platform } from "../../infra/platform.ts";
import { deriveId } from "../../machines/derive-id.ts";
import {
  draftOf,
  fateOf,
  hearFromTicket,
  type Item,
  propose,
  settleApproval,
} from "../../machines/orchestration/decide.ts";
import {
  orchestrationEntity,
  type OrchestrationState,
  proposalIn,
  ticketIdOf,
  viewOf,
} from "../../machines/orchestration/machine.ts";
import { requestIn } from "../../machines/run/context.ts";
import { proposalKeyOf, proposalOf } from "../../machines/run/contract.ts";
import { runEntity } from "../../machines/run/machine.ts";
import { notice } from "../../machines/space/dispatch.ts";
import { spaceEntity } from "../../machines/space/space.ts";
import { assign, cancelUnlessFinal, KEEPER } from "../../machines/ticket/commands.ts";
import { ticketEntity, type TicketState } from "../../machines/ticket/machine.ts";
import type { Origin } from "../../schemas/commit.ts";
import type { TicketOutcome } from "../../schemas/events/orchestration.ts";
import type { RunData } from "../../schemas/events/run.ts";
import { sponsorIn } from "../common/sponsors.ts";
import { createTicket } from "../common/tickets.ts";

const CANCELLED = "Its orchestration was cancelled.";

export async function proposeOrchestration(
  { entities, credentials }: Platform,
  ending: RunData<"AgentRunCompleted">,
  origin: Origin,
): Promise<void> {
  const { runId, workspace, spaceId, agent } = ending;
  const deliverable = proposalOf(ending);
  const orchestrationId = deriveId("orch", runId);
  if (deliverable?.kind !== "orchestration") return;
  if ((await entities.load(orchestrationEntity, orchestrationId)).value !== "new") return;
  const lent = sponsorIn(requestIn((await entities.load(runEntity, runId)).context));
  // If the original is gone by now, the dispatcher made this same copy before it let go of it.
  if (lent.credentialRef) await credentials.copyCaller(lent.credentialRef, proposalKeyOf(runId));
  const sponsor = { ...lent, credentialRef: lent.credentialRef && proposalKeyOf(runId) };
  const proposal = { ...deliverable, orchestrationId, workspace, spaceId, runId, sponsor };
  await entities.update(orchestrationEntity, orchestrationId, origin, (now) => propose(now, proposal, agent.name));
}

/** All tickets exist before the first one starts, so that whichever finishes finds those that wait for it. */
export async function takeAnswer(platform: Platform, orchestrationId: string, origin: Origin): Promise<void> {
  const orchestration = await platform.entities.update(orchestrationEntity, orchestrationId, origin, settleApproval);
  if (orchestration.value !== "running") return;
  const proposal = proposalIn(orchestration.context);
  for (const item of proposal.tickets) await createTicket(platform, draftOf(proposal, item), origin);
  for (const item of proposal.tickets) await advance(platform, orchestration, item, origin);
}

export async function ticketFinished(
  platform: Platform,
  orchestrationId: string,
  outcome: TicketOutcome,
  origin: Origin,
): Promise<void> {
  const orchestration = await platform.entities.update(orchestrationEntity, orchestrationId, origin, (now) =>
    hearFromTicket(now, outcome),
  );
  if (orchestration.value !== "running") return;
  const proposal = proposalIn(orchestration.context);
  const needsIt = ({ needs }: Item): boolean => needs.some((id) => ticketIdOf(proposal, id) === outcome.ticketId);
  for (const item of proposal.tickets.filter(needsIt)) await advance(platform, orchestration, item, origin);
}

/** A person may have taken the ticket in hand meanwhile, and then it is left to them. */
function isUntouched({ value }: TicketState): boolean {
  return value === "backlog";
}

async function advance(
  { entities, credentials }: Platform,
  orchestration: OrchestrationState,
  item: Item,
  origin: Origin,
): Promise<void> {
  const proposal = proposalIn(orchestration.context);
  const ticketId = ticketIdOf(proposal, item.id);
  const fate = fateOf(orchestration, item);
  if (fate.do === "wait" || !isUntouched(await entities.load(ticketEntity, ticketId))) return;

  const original = fate.do === "assign" ? proposal.sponsor.credentialRef : undefined;
  const credentialRef = original && (await credentials.copyCaller(original, deriveId("key", ticketId)));
  const isKeyGone = original !== undefined && credentialRef === undefined;
  const sponsor = { ...proposal.sponsor, credentialRef };
  const { context } = await entities.update(ticketEntity, ticketId, origin, (ticket) => {
    if (!isUntouched(ticket)) return [];
    if (fate.do === "cancel") return cancelUnlessFinal(ticket, fate.reason);
    if (isKeyGone) return cancelUnlessFinal(ticket, "The key that its orchestration came with is no longer kept.");
    return assign(ticket, { assignee: item.agent, by: KEEPER, sponsor, note: fate.note });
  });
  if (credentialRef && context.sponsor?.credentialRef !== credentialRef) await credentials.forgetCaller(credentialRef);
}

/** Cancels what is left of it, and tells its space. */
export async function closeOrchestration(
  { entities }: Platform,
  orchestrationId: string,
  origin: Origin,
): Promise<void> {
  const { status, spaceId, tickets } = viewOf(await entities.load(orchestrationEntity, orchestrationId));
  for (const { ticketId } of status === "cancelled" ? tickets : []) {
    await entities.update(ticketEntity, ticketId, origin, (ticket) =>
      ticket.value === "new" ? [] : cancelUnlessFinal(ticket, CANCELLED),
    );
  }
  const done = tickets.filter(({ outcome }) => outcome === "done").length;
  const text = `The orchestration ${orchestrationId} has ended as ${status}, with ${done} of ${tickets.length} tickets done.`;
  const message = notice(spaceId, orchestrationId, text);
  await entities.update(spaceEntity, spaceId, origin, ({ recent }) =>
    recent.some((each) => each.text === text) ? [] : [message],
  );
}
