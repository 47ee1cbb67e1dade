import type { Route } from "./route.ts";

export const authRoutes = {} satisfies Record<string, Route>;
