import type { Route } from "./route.ts";

export const pipelineRoutes = {} satisfies Record<string, Route>;
