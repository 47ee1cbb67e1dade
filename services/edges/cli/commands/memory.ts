import type { Command } from "commander";
import { connect } from "../connect.ts";
import { wholeNumber } from "../options.ts";
import { JSON_OPTION, type JsonOption, oneLine, printEither, printJson, printTable, say } from "../output.ts";
import { localWorkspace } from "../workspace.ts";

export function addMemoryCommands(program: Command): void {
  const memory = program.command("memory").description("the facts that this workspace's agents have kept");
  memory
    .command("ls")
    .description("list them, newest first")
    .option("--limit <n>", "at most this many, up to 1000", wholeNumber, 50)
    .option("--before <number>", "only those with a lower number", wholeNumber)
    .option(...JSON_OPTION)
    .action(async ({ json, ...query }: JsonOption & { limit: number; before?: number }) => {
      const params = { workspace: (await localWorkspace()).name };
      const { facts } = await (await connect()).call("GET /v1/workspaces/{workspace}/memory", { params, query });
      if (json) return printJson(facts);
      if (facts.length === 0) return say(`No facts in the workspace ${params.workspace}.`);
      printTable([
        ["NUMBER", "FACT", "BY", "TEXT"],
        ...facts.map(({ number, factId, savedBy, text }) => [String(number), factId, savedBy, oneLine(text, 1000)]),
      ]);
    });
  memory
    .command("forget")
    .description("take one out, so that no later run is told it")
    .argument("<fact>")
    .option(...JSON_OPTION)
    .action(async (factId: string, { json }: JsonOption) => {
      const params = { workspace: (await localWorkspace()).name, factId };
      const result = await (await connect()).call("DELETE /v1/workspaces/{workspace}/memory/{factId}", { params });
      printEither(json, result, `Forgot ${factId}.`);
    });
}
