import type { Command } from "commander";
import { connect } from "../connect.ts";
import { JSON_OPTION, type JsonOption, print, printJson } from "../output.ts";
import { fromWorkspace, localWorkspace } from "../workspace.ts";

export function addConfigCommands(program: Command): void {
  program
    .command("config")
    .description("put stint.yaml into effect")
    .command("apply")
    .description("put all of stint.yaml into effect, the settings that grant power too")
    .option(...JSON_OPTION)
    .action(async ({ json }: JsonOption) => {
      const local = await localWorkspace();
      const body = { settings: local.settings, folder: fromWorkspace(local).workspaceFolder };
      const applied = await (
        await connect()
      ).call("PUT /v1/workspaces/{workspace}/config", { params: { workspace: local.name }, body });
      if (json) printJson(applied);
      else print(`The settings of ${local.name} are in effect.`);
    });
}
