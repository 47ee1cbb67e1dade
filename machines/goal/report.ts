import type { RunReport } from "../../schemas/api/runs.ts";
import type { Goal, GoalStatus } from "../../schemas/goal.ts";
import { EndStatus, type RunFailure } from "../../schemas/run.ts";
import { endingLiveness } from "../liveness/ending.ts";
import { summaryOf } from "../run/retry.ts";
import { addSpend, noSpend } from "../run/spend.ts";

export type GoalReport = RunReport & Omit<Goal, "status"> & { goalStatus: GoalStatus };

/** A goal in the shape of a run's report, for a script that passes its prompt on unread. `chains` has its checks too. */
export function reportOnGoal(goal: Goal, chains: readonly RunReport[]): GoalReport {
  const last = chains.findLast(({ runId }) => runId === goal.segments.at(-1)?.runId) ?? chains.at(-1);
  if (!last) throw new Error("The goal has no segment.");
  const { status, failure } = endingOf(goal, last);
  const isOver = status !== "running";
  return {
    ...goal,
    goalStatus: goal.status,
    ...chains.reduce((sum, chain) => addSpend(sum, chain), noSpend(true)),
    // A chain's total lacks the runs that outlived it.
    ...(isOver && { costCents: goal.spentCents }),
    runId: last.runId,
    status: isOver || last.status !== "pending" ? status : "pending",
    answer: answerOf(goal, last),
    restarts: chains.reduce((sum, { restarts }) => sum + restarts, 0),
    liveness: isOver ? endingLiveness({ status, delivered: true, failure }) : last.liveness,
    errorFamily: failure?.family ?? null,
    errorCode: failure?.code ?? null,
    error: failure?.message ?? null,
    denied: chains.flatMap(({ denied }) => denied),
    workdir: chains.findLast(({ workdir }) => workdir)?.workdir ?? null,
    runs: chains.flatMap(({ runs }) => runs),
  };
}

/** Without complete_goal the summary is the last segment's, which is cut short and has its error in it. */
function answerOf({ summary }: Goal, { status, answer, runs }: RunReport): string | null {
  const ending = EndStatus.safeParse(status).data;
  const ofSegment = ending && summaryOf({ status: ending, answer: answer ?? "", failure: runs[0]?.failure });
  return summary === undefined || summary === ofSegment ? answer : summary;
}

function endingOf(
  { status, reason = "", maxSegments = Infinity, segmentCount }: Goal,
  last: RunReport,
): { status: EndStatus | "running"; failure?: RunFailure } {
  switch (status) {
    case "active":
    case "paused":
      return { status: "running" };
    case "completed":
    case "cancelled":
      return { status };
    case "exhausted":
      return segmentCount >= maxSegments
        ? { status: "turn_limit" }
        : { status: "budget_limit", failure: { family: "budgetExceeded", code: "goal_budget", message: reason } };
    case "failed": {
      const message = [reason, last.error].filter(Boolean).join(" ");
      return {
        status: "error",
        failure: { family: last.errorFamily ?? "unknown", code: last.errorCode ?? "goal_failed", message },
      };
    }
  }
}
