import type { Route } from "./route.ts";

export const spaceRoutes = {} satisfies Record<string, Route>;
