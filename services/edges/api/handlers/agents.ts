import type { agentRoutes } from "../../../../schemas/api/agents.ts";
import type { Handlers } from "../handler.ts";

export const agentHandlers: Handlers<keyof typeof agentRoutes> = {};
