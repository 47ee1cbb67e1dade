import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Command } from "commander";
import { findProject, SETTINGS_FILE } from "../../../../infra/settings/project.ts";
import { StintError } from "../../../../schemas/errors.ts";
import { print } from "../output.ts";

const TEMPLATE = `# Every setting is optional, and any agent's setting may also stand under defaults.
defaults:
  # model: anthropic/claude-sonnet-4-5
  # max_turns: 200
  turn_limit_restarts: 2
  # max_chain_cost_cents: 500

agents:
  coder:
    system_prompt: Make small, tested changes.

# A model that the catalogue does not know. Prices are US dollars per million tokens.
# models:
#   openai/qwen3: { ctx_window: 32000, price: { input: 0, output: 0 } }
`;

export function addInitCommand(program: Command): void {
  program
    .command("init")
    .description("write a first stint.yaml at the repository's root")
    .option("--schema", "print the JSON Schema of stint.yaml instead, for an editor")
    .action(async ({ schema }: { schema?: boolean }) => {
      if (!schema) return init();
      const { settingsJsonSchema } = await import("../../../../schemas/settings/workspace.ts");
      print(JSON.stringify(settingsJsonSchema(), null, 2));
    });
}

function init(): void {
  const { folder, repositoryRoot, settingsPath } = findProject(process.cwd());
  if (settingsPath)
    throw new StintError("invalid", "settings_exist", `${settingsPath} exists already. Edit it instead.`);
  const path = join(repositoryRoot ?? folder, SETTINGS_FILE);
  writeFileSync(path, TEMPLATE, { flag: "wx" });
  print(`Wrote ${path}. Try it with: stint run "Say what this project does."`);
}
