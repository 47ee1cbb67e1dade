import type { Command } from "commander";

export function addSpaceCommands(_program: Command): void {}
