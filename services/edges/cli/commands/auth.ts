import type { Command } from "commander";

export function addAuthCommands(_program: Command): void {}
