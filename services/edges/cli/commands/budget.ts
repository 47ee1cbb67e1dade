import type { Command } from "commander";
import type { BudgetMonth } from "../../../../schemas/api/budgets.ts";
import { counted, formatAge, formatCost } from "../../format.ts";
import { connect } from "../connect.ts";
import { numberFrom } from "../options.ts";
import { JSON_OPTION, type JsonOption, print, printJson, printTable, say } from "../output.ts";
import { offerSettings } from "../workspace.ts";

export function addBudgetCommands(program: Command): void {
  program
    .command("budget")
    .description("show this workspace's spend against its caps, by month and agent")
    .option("--month <yyyy-mm>", "this month, in place of the present one")
    .option("--months <n>", "this many months, going back", numberFrom(1, 60), 1)
    .option(...JSON_OPTION)
    .action(show);
}

async function show({ json, ...query }: JsonOption & { month?: string; months: number }): Promise<void> {
  const client = await connect();
  const params = await offerSettings(client);
  const { months } = await client.call("GET /v1/workspaces/{workspace}/budget", { params, query });
  if (json) return printJson(months);

  printTable([["MONTH", "AGENT", "RUNS", "SPENT", "CAP", "USED"], ...months.flatMap(rowsOf)]);
  for (const { level, agent = "the workspace", spentCents, capCents, month, at } of months.flatMap(
    (each) => each.incidents,
  )) {
    const reached = level === "hard" ? "reached its cap" : "was warned";
    print(`${month}: ${agent} ${reached} at ${formatCost(spentCents)} of ${formatCost(capCents)}, ${formatAge(at)}`);
  }
  const unpriced = months.flatMap(({ agents }) => agents).reduce((sum, { unpricedRuns }) => sum + unpricedRuns, 0);
  if (unpriced > 0)
    say(`No cap counts ${counted(unpriced, "run")} with no known price. Give one under models in stint.yaml.`);
}

function rowsOf({ month, agents, ...workspace }: BudgetMonth): string[][] {
  const all = { ...workspace, agent: "(all)", runs: agents.reduce((sum, { runs }) => sum + runs, 0) };
  return [...agents, all].map(({ agent, runs, spentCents, cap }) => [
    month,
    agent,
    String(runs),
    formatCost(spentCents),
    cap ? `${formatCost(cap.capCents)}${cap.gate ? " (gate)" : ""}` : "-",
    cap ? `${Math.floor((100 * spentCents) / cap.capCents)}%` : "-",
  ]);
}
