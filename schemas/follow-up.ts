import { z } from "zod";
import { Id, Name, Timestamp } from "./names.ts";
import { Schedule } from "./settings/follow-ups.ts";

export const FollowUp = z.object({
  followUpId: Id,
  workspace: Name,
  agent: Name,
  prompt: z.string(),
  dueAt: Timestamp,
  schedule: Schedule.optional().describe(
    "Set for a heartbeat. Any other follow-up was set by its agent, for one time.",
  ),
  spaceId: Id.optional().describe("Absent until a heartbeat's first run."),
});
export type FollowUp = z.infer<typeof FollowUp>;
