import { z } from "zod";
import { Id, Name, Timestamp } from "../names.ts";
import { type EventOf, fact } from "./catalogue.ts";
import { timerEvents } from "./timer.ts";

export const CronTrigger = z.object({ pipeline: Name, cron: z.string(), timezone: z.string().optional() });
export type CronTrigger = z.infer<typeof CronTrigger>;

/** One type of event of one workspace, which at least one of its pipelines names. */
export const Watch = z.object({ workspace: Name, type: z.string(), since: Timestamp });
export type Watch = z.infer<typeof Watch>;

export const triggerEvents = {
  "schedule.armed": { description: "A pipeline's schedule is in effect.", data: CronTrigger },
  "schedule.ticked": {
    description: "A schedule's time came. It starts no run while its last one is under way, or once it is removed.",
    data: z.object({ pipelineRunId: Id.optional() }),
  },
  "watch.started": { description: "Events of a type may trigger pipelines from now on.", data: Watch },
  "watch.ended": fact("No pipeline of the workspace names this type of event any more.", Watch),
  ...timerEvents,
};

export type NewTriggerEvent = EventOf<typeof triggerEvents>;
