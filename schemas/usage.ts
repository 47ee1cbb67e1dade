import { z } from "zod";
import { Count } from "./names.ts";

export const Usage = z.object({
  inputTokens: Count.describe("All input tokens, cached ones included."),
  outputTokens: Count.describe("All output tokens, reasoning included."),
  cacheReadTokens: Count,
  cacheWriteTokens: Count,
  estimated: z.boolean().describe("True when the provider left some usage unreported and Stint estimated it."),
});
export type Usage = z.infer<typeof Usage>;

export const NO_USAGE: Readonly<Usage> = {
  inputTokens: 0,
  outputTokens: 0,
  cacheReadTokens: 0,
  cacheWriteTokens: 0,
  estimated: false,
};

export const CostCents = z.number().nonnegative().nullable().describe("US cents; null when a price is unknown.");
export type CostCents = z.infer<typeof CostCents>;

export const Spend = z.object({ turns: Count, usage: Usage, costCents: CostCents });
export type Spend = z.infer<typeof Spend>;
