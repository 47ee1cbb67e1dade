import { z } from "zod";
import { Count } from "../names.ts";

export const MIN_WINDOW_TOKENS = 2048;

export const contextSettings = {
  ctx_window: z
    .int()
    .min(MIN_WINDOW_TOKENS)
    .optional()
    .describe("The model's window in tokens. Found out when not set."),
  context_budget: Count.default(0).describe("Prune above this many tokens. 0 chooses by the window."),
  context_reserve: Count.default(8192).describe("Tokens kept free for the reply; at most a quarter of the window."),
  context_target: Count.default(0).describe("Prune down to this many tokens. 0 is 70% of the budget."),
  keep_results: Count.default(5).describe("The newest tool results, which are kept while they fit the window."),
};

export type ContextSettings = z.infer<z.ZodObject<typeof contextSettings>>;
