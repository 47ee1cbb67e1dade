import type { Liveness, RunResult } from "../../schemas/run.ts";

export function endingLiveness(ending: Pick<RunResult, "status" | "delivered" | "failure">): Liveness {
  if (ending.status === "completed") return ending.delivered ? "completed" : "empty";
  if (ending.status === "error") return ending.failure?.family === "processLost" ? "dead" : "failed";
  return "blocked";
}
