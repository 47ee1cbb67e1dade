import type { Route } from "./route.ts";

export const agentRoutes = {} satisfies Record<string, Route>;
