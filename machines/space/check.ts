import type { WorkOrder } from "../../schemas/events/space.ts";
import type { Ask } from "../../schemas/events/work.ts";
import { askFrom } from "./mentions.ts";

/** Asks a space's checker to review another agent's finished work. */
export function checkAsk(
  checker: string,
  work: Pick<WorkOrder, "agent" | "automatic" | "terms" | "task">,
  answer: string,
): Omit<Ask, "runId" | "wake"> {
  const task = `Check the work that ${work.agent.name} has just finished.\n\nIts task:\n${work.task}\n\nIts answer:\n${answer}`;
  return { ...askFrom(work), agent: checker, mode: "review", steers: false, task };
}
