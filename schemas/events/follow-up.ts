import { z } from "zod";
import { FollowUp } from "../follow-up.ts";
import { Count, Id } from "../names.ts";
import { type Dated, type EventOf, fact } from "./catalogue.ts";
import { keyEvents, Sponsor } from "./sponsor.ts";
import { timerEvents } from "./timer.ts";
import { workEvents } from "./work.ts";

export const PlannedFollowUp = FollowUp.extend({
  sponsor: Sponsor,
  inARow: Count.describe("How many follow-ups in a row the agent has set, this one included."),
});
export type PlannedFollowUp = z.infer<typeof PlannedFollowUp>;

export const followUpEvents = {
  FollowUpSet: {
    description: "An agent is to be woken at a time. It replaces the time before.",
    data: PlannedFollowUp,
    published: FollowUp,
  },
  FollowUpCancelled: fact("A follow-up or a heartbeat is off.", z.object({})),
  "follow_up.run_ended": { description: "The run that a follow-up woke has ended.", data: z.object({ runId: Id }) },
  ...timerEvents,
  ...workEvents,
  ...keyEvents,
};

export type NewFollowUpEvent = EventOf<typeof followUpEvents>;
export type FollowUpEvent = Dated<NewFollowUpEvent>;
