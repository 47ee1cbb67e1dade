import type { OwnTool } from "./own-tool.ts";

export const recallTools: readonly OwnTool[] = [];
