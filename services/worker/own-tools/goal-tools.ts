import type { OwnTool } from "./own-tool.ts";

export const goalTools: readonly OwnTool[] = [];
