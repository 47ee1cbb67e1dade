import type { pipelineRoutes } from "../../../../schemas/api/pipelines.ts";
import type { Handlers } from "../handler.ts";

export const pipelineHandlers: Handlers<keyof typeof pipelineRoutes> = {};
