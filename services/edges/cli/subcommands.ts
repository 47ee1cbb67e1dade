import type { Command } from "commander";
import { JSON_OPTION } from "./output.ts";

/** Gives a function that adds a command to the group. Each takes `--json`, and first of all `argument` if there is one. */
export function subcommandsOf(group: Command, argument?: string): (usage: string, description: string) => Command {
  return (usage, description) => {
    const command = group
      .command(usage)
      .description(description)
      .option(...JSON_OPTION);
    return argument ? command.argument(argument) : command;
  };
}
