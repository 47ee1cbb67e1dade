import type { Command } from "commander";

export function addWorktreeCommands(_program: Command): void {}
