import type { RunReport } from "../../../schemas/api/runs.ts";

export const EXIT_ERROR = 1;
export const EXIT_USAGE = 2;
export const EXIT_LIMIT = 3;
const EXIT_UNDELIVERED = 4;
export const EXIT_CANCELLED = 130;

export function exitCodeOf({ status, liveness }: RunReport): number {
  switch (status) {
    case "completed":
      return liveness === "empty" ? EXIT_UNDELIVERED : 0;
    case "turn_limit":
    case "time_limit":
    case "token_limit":
    case "budget_limit":
      return EXIT_LIMIT;
    case "cancelled":
      return EXIT_CANCELLED;
    default:
      return EXIT_ERROR;
  }
}
