import type { Command } from "commander";

export function addApprovalCommands(_program: Command): void {}
