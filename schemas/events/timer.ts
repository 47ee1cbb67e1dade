import { z } from "zod";
import { Timestamp } from "../names.ts";
import { fact } from "./catalogue.ts";

const Timer = z.object({
  timerId: z.string(),
  dueAt: Timestamp,
  isLimit: z
    .literal(true)
    .optional()
    .describe("A time-out: it fires later by as long as the machine has slept since it was set."),
});

/** Any entity that takes these into its catalogue has durable timers. A timer may fire more than once. */
export const timerEvents = {
  "timer.set": fact("An entity asked to be woken at a time.", Timer),
  "timer.fired": fact("A timer is due.", Timer),
};
