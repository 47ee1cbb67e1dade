import type { Route } from "./route.ts";

export const approvalRoutes = {} satisfies Record<string, Route>;
