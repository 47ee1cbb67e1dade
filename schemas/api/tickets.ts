import type { Route } from "./route.ts";

export const ticketRoutes = {} satisfies Record<string, Route>;
