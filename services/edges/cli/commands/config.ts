import type { Command } from "commander";
import type { SettingChange } from "../../../../schemas/api/config.ts";
import { refuseAgents } from "../caller.ts";
import { connect } from "../connect.ts";
import { JSON_OPTION, type JsonOption, print, printJson, say, visible } from "../output.ts";
import { localWorkspace, previewSettings, settingsFolder } from "../workspace.ts";

export function addConfigCommands(program: Command): void {
  const config = program.command("config").description("compare stint.yaml with what is in effect, and apply it");
  config
    .command("diff")
    .description("show what stint.yaml would change, and which of that waits for apply")
    .option(...JSON_OPTION)
    .action(diff);
  config
    .command("apply")
    .description("put all of stint.yaml into effect, the settings that grant power too")
    .option(...JSON_OPTION)
    .action(apply);
}

async function diff({ json }: JsonOption): Promise<void> {
  const local = await localWorkspace();
  const preview = await previewSettings(await connect(), local);
  if (json) return printJson(preview);
  const lines = [
    ...section("Waiting for stint config apply:", preview.waiting),
    ...section("Taken with the next run:", preview.automatic),
  ];
  print(lines.join("\n") || `The settings of ${local.name} are in effect.`);
}

async function apply({ json }: JsonOption): Promise<void> {
  refuseAgents("apply settings");
  const local = await localWorkspace();
  const request = {
    params: { workspace: local.name },
    body: { settings: local.settings, folder: settingsFolder(local) },
  };
  const applied = await (await connect()).call("PUT /v1/workspaces/{workspace}/config", request);
  if (json) return printJson(applied);
  const lines = section(`Applied to ${local.name}:`, applied.changes);
  print(lines.join("\n") || `The settings of ${local.name} were in effect already.`);
  for (const warning of applied.warnings) say(warning);
}

/** Values are shown whole, since the end of a long command matters as much as its start. */
function section(heading: string, changes: SettingChange[]): string[] {
  const lines = changes.map(({ setting, from, to }) => {
    const sign = from === undefined ? "+" : to === undefined ? "-" : "~";
    const values = [from, to].filter((value) => value !== undefined).map((value) => JSON.stringify(value));
    return visible(`  ${sign} ${setting}: ${values.join(" -> ")}`);
  });
  return lines.length > 0 ? [heading, ...lines] : [];
}
