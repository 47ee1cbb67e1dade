import { CONSUMER_PREFIX } from "../../../../infra/nats/lag.ts";
import { messagesOn } from "../../../../infra/nats/read.ts";
import type { Platform } from "../../../../infra/platform.ts";
import { standingEntity } from "../../../../machines/agent/standing.ts";
import { isStillWanted } from "../../../../machines/follow-up/decide.ts";
import { followUpEntity, pendingIn } from "../../../../machines/follow-up/machine.ts";
import { awaits, deliveryEntity } from "../../../../machines/notices/delivery.ts";
import { deadlineTimerOf, timerOf } from "../../../../machines/pipeline/context.ts";
import { isOpen, pipelineEntity } from "../../../../machines/pipeline/machine.ts";
import { scheduleEntity, schedulesIn } from "../../../../machines/pipeline/triggers.ts";
import { runEntity } from "../../../../machines/run/machine.ts";
import { awaitsTime } from "../../../../machines/run/unowned.ts";
import { ticketEntity } from "../../../../machines/ticket/machine.ts";
import { workspaceEntity } from "../../../../machines/workspace/workspace.ts";
import { entityOf, EVENTS_STREAM, eventSubject, type PublicEvent } from "../../../../schemas/events/public.ts";

/** A timer is never taken back: one that nobody needs any more fires to no effect. So each entity is asked. */
export async function isAnyTimerAwaited(platform: Platform): Promise<boolean> {
  const { store } = platform;
  const { ack_floor } = await store.manager.consumers.info(EVENTS_STREAM, `${CONSUMER_PREFIX}scheduler`);
  const timers = { stream: EVENTS_STREAM, subject: eventSubject("*", "timer.set"), afterSeq: ack_floor.stream_seq };
  for await (const message of messagesOn(store, timers)) if (await isAwaited(platform, message.json())) return true;
  return false;
}

async function isAwaited({ entities }: Platform, event: PublicEvent<"timer.set">): Promise<boolean> {
  const { timerId, dueAt } = event.data;
  const { kind, id } = entityOf(event);
  switch (kind) {
    case "run":
      return awaitsTime(await entities.load(runEntity, id), dueAt);
    case "pipeline": {
      const run = await entities.load(pipelineEntity, id);
      return isOpen(run) && [deadlineTimerOf(run.context), ...run.context.active.map(timerOf)].includes(timerId);
    }
    case "trigger": {
      const { settings } = await entities.load(workspaceEntity, event.workspace);
      const isListed = schedulesIn(event.workspace, settings.pipelines).has(id);
      return isListed && (await entities.load(scheduleEntity, id)).dueAt === dueAt;
    }
    case "followUp": {
      const { settings } = await entities.load(workspaceEntity, event.workspace);
      const plan = pendingIn(await entities.load(followUpEntity, id));
      return plan?.dueAt === dueAt && isStillWanted(plan, settings);
    }
    case "ticket":
      return (await entities.load(ticketEntity, id)).context.recovery?.dueAt === dueAt;
    case "delivery":
      return awaits(await entities.load(deliveryEntity, id), dueAt);
    case "standing": {
      // A pause that holds nothing back can just as well lapse at the next start.
      const { pauses, heldRunIds } = await entities.load(standingEntity, id);
      return heldRunIds.length > 0 && pauses.some(({ until }) => until === dueAt);
    }
    default:
      return Date.parse(dueAt) > Date.now();
  }
}
