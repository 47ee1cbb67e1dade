import { z } from "zod";
import { Count } from "../names.ts";

export const limitSettings = {
  max_turns: Count.default(200).describe("Working turns in one run. 0 is no limit."),
  turn_limit_restarts: Count.max(5).default(0).describe("Continuations after the turn limit, 0 to 5."),
  soft_turn_budget: z.int().positive().optional().describe("The turn at which the model is advised to wrap up."),
  max_seconds: z.number().positive().optional().describe("Working time of one run, back-offs included."),
  max_tokens: z.int().positive().optional().describe("Input and output tokens of one run."),
  max_cost_cents: z.number().positive().optional().describe("Cost of one run."),
  max_chain_cost_cents: z.number().positive().optional().describe("Cost of a run and all the runs that it starts."),
  max_concurrent_runs: Count.default(0).describe("Runs of this agent at work at once. 0 is no limit."),
  silence_minutes: z
    .number()
    .min(1)
    .max(240)
    .default(15)
    .describe("Silence after which the watchdog ends a run. The default is 10 in plan and review mode."),
};
