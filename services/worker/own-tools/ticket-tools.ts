import type { OwnTool } from "./own-tool.ts";

export const ticketTools: readonly OwnTool[] = [];
