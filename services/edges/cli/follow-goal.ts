import type { RunReport } from "../../../schemas/api/runs.ts";
import type { Goal } from "../../../schemas/goal.ts";
import type { StintClient } from "../client/client.ts";
import { counted, formatCost, formatEnding } from "../format.ts";
import { exitCodeOf } from "./exit-codes.ts";
import { watchChain } from "./follow.ts";
import { type JsonOption, oneLine, print, printJson, say } from "./output.ts";

const SHOWN_ANSWER_CHARS = 300;

export function formatBudget({ spentCents, budgetCents }: Pick<Goal, "spentCents" | "budgetCents">): string {
  return `${formatCost(spentCents)}${budgetCents === undefined ? "" : ` of ${formatCost(budgetCents)}`}`;
}

/** Waits for a goal to end, prints its result, and sets the exit code. */
export async function followGoal(
  client: StintClient,
  goalId: string,
  options: JsonOption & { steps: boolean },
): Promise<void> {
  const params = { goalId };
  const chains: RunReport[] = [];
  for await (const progress of client.stream("GET /v1/goals/{goalId}/stream", { params })) {
    const { status, reason, segment, checkRunId } = progress;
    const runId = segment?.runId ?? checkRunId;
    if (options.steps && status === "paused") say(`${reason} Go on with: stint goal resume ${goalId}`);
    if (!runId) continue;
    const isTold = options.steps && !options.json;
    const name = segment ? `Segment ${segment.number}` : "Check";
    if (isTold) say(`${name}, run ${runId}, spent so far ${formatBudget(progress)}`);
    await watchChain(client, runId, options);
    const chain = await client.call("GET /v1/runs/{runId}", { params: { runId } });
    chains.push(chain);
    if (isTold) say(`${formatEnding(chain)}. ${oneLine(chain.answer || chain.error || "", SHOWN_ANSWER_CHARS)}`);
  }
  const goal = await client.call("GET /v1/goals/{goalId}", { params });
  const { reportOnGoal } = await import("../../../machines/goal/report.ts");
  const report = reportOnGoal(goal, chains);
  if (options.json) printJson(report);
  else if (goal.summary) print(goal.summary);
  if (goal.reason) say(`stint: ${goal.reason}`);
  if (!options.json)
    say(`${goalId} ${goal.status}: ${counted(goal.segmentCount, "segment")}, cost ${formatBudget(goal)}`);
  if (goal.status !== "completed") say(`Go on with: stint run --space ${goal.spaceId} "/${goal.kind} ..."`);
  process.exitCode = exitCodeOf(report);
}
