import { z } from "zod";
import { CronPattern, TimeZone } from "./cron.ts";

export const FollowUpPrompt = z.string().min(1).max(10_000);

export const Schedule = z.strictObject({
  cron: CronPattern,
  timezone: TimeZone.optional().describe("UTC when not set."),
});

export const Heartbeat = Schedule.extend({ prompt: FollowUpPrompt.describe("The task of each run.") });
export type Heartbeat = z.infer<typeof Heartbeat>;

/** Settings of an agent. */
export const followUpsSettings = {
  heartbeat: Heartbeat.optional().describe("Wakes the agent on a schedule."),
};
