import type { Route } from "./route.ts";

export const noticeRoutes = {} satisfies Record<string, Route>;
