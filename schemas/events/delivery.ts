import { z } from "zod";
import { Count, Id, Name, Timestamp } from "../names.ts";
import { EndStatus } from "../run.ts";
import { NoticeType } from "../settings/notify.ts";
import { Incident } from "./budget.ts";
import { type EventOf, fact } from "./catalogue.ts";
import { timerEvents } from "./timer.ts";

export const Notice = z.object({
  noticeId: Id,
  type: NoticeType.describe("The event that it tells of."),
  workspace: Name,
  at: Timestamp,
  title: z.string(),
  text: z.string().describe("Cut after 8,000 characters."),
  agent: z.string().optional(),
  spaceId: Id.optional(),
  runId: Id.optional(),
  status: EndStatus.optional(),
  approvalId: Id.optional(),
  incident: Incident.optional(),
});
export type Notice = z.infer<typeof Notice>;

const SinkRef = z.object({
  sinkId: Id,
  sink: z.string().describe("Its kind, and its host or the name of its secret. Never its whole address."),
});
export type SinkRef = z.infer<typeof SinkRef>;

export const Delivery = SinkRef.extend({
  noticeId: Id,
  status: z.enum(["pending", "delivered", "abandoned"]),
  attempts: Count,
  error: z.string().optional().describe("Why the last attempt failed."),
  retryAt: Timestamp.optional(),
});
export type Delivery = z.infer<typeof Delivery>;

/** One notice on its way to one sink. */
export const deliveryEvents = {
  "delivery.requested": {
    description: "A notice is to be sent to a sink, for the first time or after it was given up.",
    data: SinkRef.extend({ notice: Notice }),
    published: SinkRef.extend({ notice: Notice.pick({ noticeId: true }) }),
  },
  "delivery.failed": {
    description: "An attempt failed, and another follows.",
    data: z.object({ error: z.string(), retryAt: Timestamp }),
  },
  "delivery.abandoned": fact("A notice did not reach a sink, and is not tried again.", z.object({ error: z.string() })),
  "delivery.succeeded": { description: "The sink took the notice.", data: z.object({}) },
  ...timerEvents,
};

export type NewDeliveryEvent = EventOf<typeof deliveryEvents>;
