import { readdirSync } from "node:fs";
import { Command } from "commander";
import { code, table } from "./markdown.ts";

const COMMANDS = new URL("../../services/edges/cli/commands/", import.meta.url);

export async function commandReference(): Promise<string> {
  const program = new Command("stint");
  for (const file of readdirSync(COMMANDS).filter((name) => name.endsWith(".ts"))) {
    const exported: Record<string, (program: Command) => void> = await import(new URL(file, COMMANDS).href);
    for (const [name, add] of Object.entries(exported)) if (/^add\w+Commands?$/.test(name)) add(program);
  }
  const commands = program.commands.toSorted((a, b) => a.name().localeCompare(b.name(), "en"));
  return commands.flatMap(sectionsOf).join("\n\n");
}

function sectionsOf(command: Command): string[] {
  if (command.commands.length > 0) return command.commands.flatMap(sectionsOf);
  const help = command.createHelp();
  const rows = [
    ...command.registeredArguments.map((each) => [code(each.name()), help.argumentDescription(each)]),
    ...command.options.filter(({ hidden }) => !hidden).map((each) => [code(each.flags), help.optionDescription(each)]),
  ].filter(([, meaning]) => meaning);
  return [
    `### ${code(help.commandUsage(command).replace(" [options]", ""))}`,
    `${command.description().replace(/^./, (first) => first.toUpperCase())}.`,
    ...(rows.length > 0 ? [table(["Option", "Meaning"], rows)] : []),
  ];
}
