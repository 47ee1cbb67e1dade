import type { Command } from "commander";

export function addTicketCommands(_program: Command): void {}
