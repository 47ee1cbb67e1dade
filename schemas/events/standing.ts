import { z } from "zod";
import { Id, Name, Timestamp } from "../names.ts";
import { type EventOf, fact } from "./catalogue.ts";
import { timerEvents } from "./timer.ts";

export const Pause = z.object({
  cause: z.string().describe("Who paused it, such as a budget. Each cause is lifted by itself."),
  reason: z.string(),
  gate: z.boolean().describe("True holds all new work, not only what starts by itself."),
  until: Timestamp.optional().describe("When it lapses."),
});
export type Pause = z.infer<typeof Pause>;

/** Whether an agent takes up new work. The entity's id is the agent's. */
export const standingEvents = {
  AgentPaused: fact("An agent's new work is held.", Pause.extend({ agent: Name })),
  AgentResumed: fact(
    "A cause for pausing an agent is gone.",
    z.object({
      agent: Name,
      causes: z.array(z.string()),
      by: z.string().optional().describe("The person who resumed it. A budget does not overrule them."),
    }),
  ),
  "run.held": fact("A run stays pending until its agent is resumed.", z.object({ runId: Id })),
  "run.unheld": { description: "A held run was let through, or has ended.", data: z.object({ runId: Id }) },
  ...timerEvents,
};

export type NewStandingEvent = EventOf<typeof standingEvents>;
