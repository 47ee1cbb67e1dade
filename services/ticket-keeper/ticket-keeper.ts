import type { Service } from "../../infra/async/service.ts";
import { startReactor } from "../../infra/nats/reactor.ts";
import type { Platform } from "../../infra/platform.ts";
import { ticketEntity } from "../../machines/ticket/machine.ts";
import { recoverIfDue, settle } from "../../machines/ticket/settle.ts";
import type { Origin } from "../../schemas/commit.ts";
import type { CloudEvent } from "../../schemas/events/public.ts";
import { followUpEnded, startHeartbeats, tendFollowUp } from "./follow-ups.ts";
import { closeOrchestration, proposeOrchestration, takeAnswer, ticketFinished } from "./orchestrations.ts";
import { tendTicket } from "./tend-ticket.ts";

/** Keeps the work that outlasts a run: tickets with their recovery, orchestrations, and follow-ups. */
export function startTicketKeeper(platform: Platform): Promise<Service> {
  const { entities } = platform;
  const tendItsTicket = ({ subject }: CloudEvent, origin: Origin): Promise<void> =>
    tendTicket(platform, subject, origin);

  return startReactor("ticket-keeper", platform, {
    async AgentRunCompleted({ data: ending, time }, origin) {
      const { runId, settlesWork, wake } = ending;
      if (!settlesWork) return;
      if (wake.ticketId) await entities.update(ticketEntity, wake.ticketId, origin, (now) => settle(now, ending, time));
      if (wake.followUpId) await followUpEnded(platform, wake.followUpId, runId, origin);
      await proposeOrchestration(platform, ending, origin);
    },
    TicketCreated: tendItsTicket,
    TicketMoved: tendItsTicket,
    async TicketFinished({ subject: ticketId, data: { orchestrationId, status, summary } }, origin) {
      await tendTicket(platform, ticketId, origin);
      if (orchestrationId) await ticketFinished(platform, orchestrationId, { ticketId, status, summary }, origin);
    },
    async "timer.fired"({ entitykind, subject }, origin) {
      if (entitykind === "ticket") await entities.update(ticketEntity, subject, origin, recoverIfDue);
      if (entitykind === "followUp") await tendFollowUp(platform, subject, origin);
    },
    async "approval.answered"({ entitykind, subject }, origin) {
      if (entitykind === "orchestration") await takeAnswer(platform, subject, origin);
    },
    OrchestrationEnded: ({ subject }, origin) => closeOrchestration(platform, subject, origin),
    "settings.applied": (_event, origin) => startHeartbeats(platform, origin),
  });
}
