#!/usr/bin/env node
import { Command, CommanderError } from "commander";
import { version } from "../../../infra/version.ts";
import { messageOf, StintError } from "../../../schemas/errors.ts";
import { addControlCommands } from "./commands/control.ts";
import { addDoctorCommand } from "./commands/doctor.ts";
import { addInitCommand } from "./commands/init.ts";
import { addInspectCommands } from "./commands/inspect.ts";
import { addRebuildCommand } from "./commands/rebuild.ts";
import { addRunCommands } from "./commands/run.ts";
import { addServerCommands } from "./commands/server.ts";
import { EXIT_ERROR, EXIT_USAGE } from "./exit-codes.ts";
import { say } from "./output.ts";

// Commands load the schemas and the server only when they need them, which keeps the others quick.
const program = new Command("stint")
  .description("Runs AI agents that work for hours.")
  .version(version)
  .showHelpAfterError("Add --help to see how to call it.")
  .exitOverride();
const commands = [
  addRunCommands,
  addInspectCommands,
  addControlCommands,
  addInitCommand,
  addServerCommands,
  addDoctorCommand,
  addRebuildCommand,
];
for (const add of commands) add(program);

// A reader such as `head` may leave early. That only detaches.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => process.exit());

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : EXIT_USAGE;
  } else {
    say(`stint: ${messageOf(error)}`);
    const isUsage = error instanceof StintError && (error.kind === "invalid" || error.kind === "notFound");
    process.exitCode = isUsage ? EXIT_USAGE : EXIT_ERROR;
  }
}
