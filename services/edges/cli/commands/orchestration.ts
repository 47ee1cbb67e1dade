import type { Command } from "commander";
import type { OrchestrationReport } from "../../../../schemas/orchestration.ts";
import { formatAge } from "../../format.ts";
import { connect } from "../connect.ts";
import { addListing } from "../listing.ts";
import { JSON_OPTION, type JsonOption, oneLine, print, printJson, printTable, say } from "../output.ts";

export function addOrchestrationCommands(program: Command): void {
  const group = program
    .command("orchestration")
    .description("watch the tickets that runs in orchestrate mode proposed");
  addListing<OrchestrationReport>(group, {
    things: "orchestrations",
    fetch: async (client, query) => (await client.call("GET /v1/orchestrations", { query })).orchestrations,
    columns: {
      ORCHESTRATION: ({ orchestrationId }) => orchestrationId,
      STATUS: ({ status }) => status,
      DONE: ({ tickets }) => `${tickets.filter(({ outcome }) => outcome === "done").length} of ${tickets.length}`,
      PROPOSED: ({ createdAt }) => formatAge(createdAt),
      GOAL: ({ goal }) => oneLine(goal, 60),
    },
  }).option("--status <status>", "only those with this status");

  const commands = [
    ["show", "show an orchestration with its tickets", "GET /v1/orchestrations/{orchestrationId}"],
    ["cancel", "end an orchestration, and cancel its open tickets", "POST /v1/orchestrations/{orchestrationId}/cancel"],
  ] as const;
  for (const [name, description, route] of commands) {
    group
      .command(name)
      .description(description)
      .argument("<orchestration>")
      .option(...JSON_OPTION)
      .action(async (orchestrationId: string, { json }: JsonOption) => {
        const report = await (await connect()).call(route, { params: { orchestrationId } });
        if (json) printJson(report);
        else show(report);
      });
  }
}

function show({ orchestrationId, status, goal, tickets, approvalId, runId }: OrchestrationReport): void {
  print(`${orchestrationId} ${status}: ${oneLine(goal, 100)}\n`);
  printTable([
    ["NAME", "TICKET", "AGENT", "NEEDS", "OUTCOME", "TITLE"],
    ...tickets.map(({ id, ticketId, agent, needs, outcome = "", title }) => [
      id,
      ticketId,
      agent,
      needs.join(","),
      outcome,
      oneLine(title, 50),
    ]),
  ]);
  if (status === "proposed") say(`Start it with: stint approve ${approvalId}`);
  else if (status !== "denied") say(`See the work with: stint diff ${runId}`);
}
