import type { Command } from "commander";
import type { Goal } from "../../../../schemas/goal.ts";
import { formatAge, formatCost } from "../../format.ts";
import { connect } from "../connect.ts";
import { followGoal, formatBudget } from "../follow-goal.ts";
import { addListing, printFacts } from "../listing.ts";
import { type JsonOption, oneLine, print, printEither, printJson } from "../output.ts";
import { subcommandsOf } from "../subcommands.ts";

const SWITCHES = {
  pause: "start no further segment, and pause the one at work",
  resume: "let a paused goal go on",
  cancel: "end a goal, and stop its segment",
} as const;

export function addGoalCommands(program: Command): void {
  const group = program
    .command("goal")
    .description('watch and control what stint run "/goal ..." or "/loop ..." began');
  addListing<Goal>(group, {
    things: "goals",
    fetch: async (client, query) => (await client.call("GET /v1/goals", { query })).goals,
    columns: {
      GOAL: ({ goalId }) => goalId,
      STATUS: ({ status }) => status,
      AGENT: ({ agent }) => agent.name,
      SEGMENTS: segmentsOf,
      SPENT: formatBudget,
      STARTED: ({ createdAt }) => formatAge(createdAt),
      OBJECTIVE: ({ objective }) => oneLine(objective, 50),
    },
  }).option("--status <status>", "only those with this status");

  const command = subcommandsOf(group, "<goal>");
  command("show", "show a goal with its segments").action(show);
  command("wait", "wait for a goal to end; leaving only detaches").action(async (goalId: string, options: JsonOption) =>
    followGoal(await connect(), goalId, { ...options, steps: false }),
  );
  for (const verb of ["pause", "resume", "cancel"] as const) {
    command(verb, SWITCHES[verb]).action(async (goalId: string, { json }: JsonOption) => {
      const goal = await (await connect()).call(`POST /v1/goals/{goalId}/${verb}`, { params: { goalId } });
      printEither(json, goal, `${goalId} is ${goal.status}.`);
    });
  }
}

function segmentsOf({ segmentCount, maxSegments }: Goal): string {
  return `${segmentCount}${maxSegments ? ` of ${maxSegments}` : ""}`;
}

async function show(goalId: string, { json }: JsonOption): Promise<void> {
  const goal = await (await connect()).call("GET /v1/goals/{goalId}", { params: { goalId } });
  if (json) return printJson(goal);
  printFacts([
    [goal.kind, goalId],
    ["objective", oneLine(goal.objective, 100)],
    ["status", goal.status],
    ["reason", goal.reason],
    ["agent", goal.agent.name],
    ["space", `${goal.spaceId} in ${goal.workspace}`],
    ["spent", formatBudget(goal)],
    ["segments", segmentsOf(goal)],
    ...goal.segments.map(({ number, runId, status, costCents = null }): [string, string] => [
      `segment ${number}`,
      `${runId} ${status ? `${status}, cost ${formatCost(costCents)}` : "has not ended"}`,
    ]),
  ]);
  if (goal.summary) print(`\n${goal.summary}`);
}
