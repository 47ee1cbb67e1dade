import type { Command } from "commander";

export function addNoticeCommands(_program: Command): void {}
