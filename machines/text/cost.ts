import type { CostCents } from "../../schemas/usage.ts";

export function formatCost(cents: CostCents): string {
  return cents === null ? "unknown" : `$${(cents / 100).toFixed(cents > 0 && cents < 10 ? 4 : 2)}`;
}
