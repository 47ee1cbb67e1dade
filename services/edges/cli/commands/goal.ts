import type { Command } from "commander";

export function addGoalCommands(_program: Command): void {}
