import type { Command } from "commander";
import type { RosterEntry } from "../../../../schemas/api/agents.ts";
import type { StintClient } from "../../client/client.ts";
import { formatAge, formatCost } from "../../format.ts";
import { refuseAgents, userName } from "../caller.ts";
import { connect } from "../connect.ts";
import { type JsonOption, oneLine, print, printEither, printJson, printTable } from "../output.ts";
import { subcommandsOf } from "../subcommands.ts";
import { offerSettings } from "../workspace.ts";

export function addAgentCommands(program: Command): void {
  const agent = program.command("agent").description("list, show, pause and resume this workspace's agents");
  const command = subcommandsOf(agent);

  command("ls", "list the agents, with what each is doing")
    .option("-w, --watch", "print the list again whenever it changes")
    .action(list);
  command("show <agent>", "show an agent's presence, spend and the settings in effect").action(show);
  command("pause <agent>", "hold the work that would start by itself; runs under way go on")
    .option("--gate", "hold all new work, also what a person asks")
    .option("--reason <text>", "say why")
    .action(pause);
  command("resume <agent>", "lift every pause, a budget's too, and start the held work").action(resume);
}

async function list({ json, watch }: JsonOption & { watch?: boolean }): Promise<void> {
  const client = await connect();
  const request = { params: await offerSettings(client) };
  const printRoster = json ? printJson : printRosterTable;
  if (!watch) return printRoster((await client.call("GET /v1/workspaces/{workspace}/agents", request)).agents);
  for await (const { agents } of client.stream("GET /v1/workspaces/{workspace}/presence", request)) {
    if (!json) console.clear();
    printRoster(agents);
  }
}

function printRosterTable(agents: RosterEntry[]): void {
  printTable([
    ["AGENT", "PRESENCE", "SINCE", "RUN", "PENDING", "STATUS"],
    ...agents.map(({ name, presence, since, runId, open, status, pauses }) => [
      name,
      presence === "neverRun" ? "never run" : presence,
      since ? formatAge(since) : "-",
      runId ?? "-",
      String(open.pending),
      pauses[0] ? `${status}: ${oneLine(pauses[0].reason, 70)}` : status,
    ]),
  ]);
}

async function reach(agent: string): Promise<{ client: StintClient; params: { workspace: string; agent: string } }> {
  const client = await connect();
  return { client, params: { ...(await offerSettings(client)), agent } };
}

async function show(name: string, { json }: JsonOption): Promise<void> {
  const { client, params } = await reach(name);
  const agent = await client.call("GET /v1/workspaces/{workspace}/agents/{agent}", { params });
  if (json) return printJson(agent);

  const { budget, pauses, settings, chosen } = agent;
  printRosterTable([{ ...agent, pauses: [] }]);
  for (const { reason, gate } of pauses)
    print(`${oneLine(reason, 800)}\n  ${gate ? "All new work" : "Work that starts by itself"} is held.`);
  const cap = budget.cap ? `of ${formatCost(budget.cap.capCents)}` : "with no cap";
  print(`\nSpent this month: ${formatCost(budget.spentCents)} ${cap}\n`);
  printTable([
    ["SETTING", "FROM", "VALUE"],
    ...Object.entries(settings).map(([key, value]) => [
      key,
      chosen.includes(key) ? "stint.yaml" : "default",
      oneLine(typeof value === "string" ? value : JSON.stringify(value), 100),
    ]),
  ]);
}

async function pause(
  name: string,
  { json, ...terms }: JsonOption & { gate?: boolean; reason?: string },
): Promise<void> {
  const { client, params } = await reach(name);
  const request = { params, body: { ...terms, by: userName() } };
  const standing = await client.call("POST /v1/workspaces/{workspace}/agents/{agent}/pause", request);
  printEither(json, standing, `${name} is paused. Go on with: stint agent resume ${name}`);
}

async function resume(name: string, { json }: JsonOption): Promise<void> {
  refuseAgents("resume an agent");
  const { client, params } = await reach(name);
  const request = { params, body: { by: userName() } };
  const standing = await client.call("POST /v1/workspaces/{workspace}/agents/{agent}/resume", request);
  printEither(json, standing, `${name} is active.`);
}
