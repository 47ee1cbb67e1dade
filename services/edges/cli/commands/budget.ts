import type { Command } from "commander";

export function addBudgetCommands(_program: Command): void {}
