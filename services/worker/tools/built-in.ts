import { bash } from "./bash.ts";
import type { Tool } from "./tool.ts";

export const builtInTools: readonly Tool[] = [bash];
