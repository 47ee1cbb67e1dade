#!/usr/bin/env node
import { CommanderError } from "commander";
import { messageOf, StintError } from "../../../schemas/errors.ts";
import { EXIT_ERROR, EXIT_USAGE } from "./exit-codes.ts";
import { say } from "./output.ts";
import { program } from "./program.ts";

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
