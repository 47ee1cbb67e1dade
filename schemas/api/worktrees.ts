import type { Route } from "./route.ts";

export const worktreeRoutes = {} satisfies Record<string, Route>;
