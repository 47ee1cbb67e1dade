import { z } from "zod";
import { reach } from "../../../machines/goal/decide.ts";
import { goalEntity, isCheck } from "../../../machines/goal/machine.ts";
import { COMPLETE_GOAL_TOOL } from "../../../machines/goal/segment.ts";
import { defineOwnTool } from "./own-tool.ts";

export const completeGoal = defineOwnTool({
  name: COMPLETE_GOAL_TOOL,
  group: "read",
  description: "Say that the goal is reached, or that the loop should stop. No further segment starts.",
  input: z.strictObject({ summary: z.string().min(1).max(10_000).describe("The outcome, for the person who asked.") }),
  // Saying it twice is the same as saying it once.
  readOnly: true,
  isOffered: ({ wake, depth }) => wake.goalId !== undefined && depth === 0 && !isCheck(wake),
  async run({ summary }, { hold: { bench, request, origin } }) {
    const { wake, rootRunId } = request;
    await bench.platform.entities.update(goalEntity, wake.goalId ?? "", origin, (goal) =>
      reach(goal, rootRunId, summary),
    );
    return "The goal is complete. End with a short reply.";
  },
});
