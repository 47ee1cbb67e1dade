import type { Route } from "./route.ts";

export const goalRoutes = {} satisfies Record<string, Route>;
