import type { Delivery, NewDeliveryEvent, Notice, SinkRef } from "../../schemas/events/delivery.ts";
import type { Entity } from "../../schemas/events/entities.ts";
import { deriveId } from "../derive-id.ts";

const HOUR_S = 3600;
/** Ten attempts in about a day. */
const RETRY_DELAYS_S = [1, 5, 30, 120, 600, HOUR_S, 3 * HOUR_S, 8 * HOUR_S, 12 * HOUR_S];
const MAX_RETRY_AFTER_MS = 12 * HOUR_S * 1000;

export interface Failure {
  error: string;
  /** True when another attempt cannot help. */
  isFinal?: boolean;
  /** How long the sink asked to be left alone. */
  retryAfterMs?: number;
}

export type Sending = { notice: Notice; delivery: Delivery } | undefined;

export const deliveryEntity: Entity<"delivery", Sending> = {
  kind: "delivery",
  initial: undefined,
  evolve(sending, event) {
    const notice = event.type === "delivery.requested" ? event.data.notice : sending?.notice;
    const delivery = evolveDelivery(sending?.delivery, event);
    return notice && delivery && { notice, delivery };
  },
};

export function evolveDelivery(delivery: Delivery | undefined, { type, data }: NewDeliveryEvent): Delivery | undefined {
  if (type === "delivery.requested")
    return { sinkId: data.sinkId, sink: data.sink, noticeId: data.notice.noticeId, status: "pending", attempts: 0 };
  if (!delivery || type === "timer.set" || type === "timer.fired") return delivery;
  const status = (
    { "delivery.failed": "pending", "delivery.abandoned": "abandoned", "delivery.succeeded": "delivered" } as const
  )[type];
  return { ...delivery, attempts: delivery.attempts + 1, error: undefined, retryAt: undefined, ...data, status };
}

export function deliveryId({ noticeId, sinkId }: Pick<Delivery, "noticeId" | "sinkId">): string {
  return deriveId("dlv", noticeId, sinkId);
}

export function request(sending: Sending, sink: SinkRef, notice: Notice): NewDeliveryEvent[] {
  return sending ? [] : [{ type: "delivery.requested", data: { ...sink, notice } }];
}

/** Starts over at once, unless the notice has arrived or its first attempt is still to come. */
export function requestAgain(sending: Sending): NewDeliveryEvent[] {
  return sending?.delivery.error === undefined ? [] : request(undefined, sending.delivery, sending.notice);
}

/** An attempt is known by the time for which it was set, and the first by having none. So each is made once. */
export function awaits(sending: Sending, dueAt: string | undefined): sending is NonNullable<Sending> {
  return sending?.delivery.status === "pending" && sending.delivery.retryAt === dueAt;
}

export function afterAttempt(
  { attempts, sinkId }: Delivery,
  failure: Failure | undefined,
  now: number,
): NewDeliveryEvent[] {
  if (!failure) return [{ type: "delivery.succeeded", data: {} }];
  const { error, isFinal, retryAfterMs = 0 } = failure;
  const delayS = RETRY_DELAYS_S[attempts];
  if (isFinal || delayS === undefined) return [{ type: "delivery.abandoned", data: { error } }];
  const retryAt = new Date(now + Math.max(delayS * 1000, Math.min(retryAfterMs, MAX_RETRY_AFTER_MS))).toISOString();
  return [
    { type: "delivery.failed", data: { error, retryAt } },
    { type: "timer.set", data: { timerId: sinkId, dueAt: retryAt } },
  ];
}
