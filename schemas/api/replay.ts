import type { Route } from "./route.ts";

export const replayRoutes = {} satisfies Record<string, Route>;
