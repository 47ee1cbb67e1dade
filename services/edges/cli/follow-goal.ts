import type { Goal } from "../../../schemas/goal.ts";
import type { StintClient } from "../client/client.ts";
import { counted, formatCost, formatEnding } from "../format.ts";
import { EXIT_CANCELLED, EXIT_ERROR, EXIT_LIMIT } from "./exit-codes.ts";
import { watchChain } from "./follow.ts";
import { type JsonOption, oneLine, print, printJson, say } from "./output.ts";

const SHOWN_ANSWER_CHARS = 300;
const EXIT_CODES: Partial<Record<Goal["status"], number>> = {
  completed: 0,
  exhausted: EXIT_LIMIT,
  cancelled: EXIT_CANCELLED,
};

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
  for await (const progress of client.stream("GET /v1/goals/{goalId}/stream", { params })) {
    const { status, reason, segment } = progress;
    if (!options.steps) continue;
    if (status === "paused") say(`${reason} Go on with: stint goal resume ${goalId}`);
    if (!segment) continue;
    if (!options.json) say(`Segment ${segment.number}, run ${segment.runId}, spent so far ${formatBudget(progress)}`);
    const { runId } = segment;
    await watchChain(client, runId, options);
    if (options.json) continue;
    const report = await client.call("GET /v1/runs/{runId}", { params: { runId } });
    say(`${formatEnding(report)}. ${oneLine(report.answer || report.error || "", SHOWN_ANSWER_CHARS)}`);
  }
  const goal = await client.call("GET /v1/goals/{goalId}", { params });
  // A script that passes its prompt on unread still finds the fields that it looks for in a run.
  const asRun = { runId: goal.segments.at(-1)?.runId, answer: goal.summary ?? null, costCents: goal.spentCents };
  if (options.json) printJson({ ...goal, ...asRun });
  else if (goal.summary) print(goal.summary);
  if (goal.reason) say(`stint: ${goal.reason}`);
  if (!options.json)
    say(`${goalId} ${goal.status}: ${counted(goal.segmentCount, "segment")}, cost ${formatBudget(goal)}`);
  if (goal.status !== "completed") say(`Go on with: stint run --space ${goal.spaceId} "/${goal.kind} ..."`);
  process.exitCode = EXIT_CODES[goal.status] ?? EXIT_ERROR;
}
