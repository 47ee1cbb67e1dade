import type { Route } from "./route.ts";

export const budgetRoutes = {} satisfies Record<string, Route>;
