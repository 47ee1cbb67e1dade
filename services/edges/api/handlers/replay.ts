import type { replayRoutes } from "../../../../schemas/api/replay.ts";
import type { Handlers } from "../handler.ts";

export const replayHandlers: Handlers<keyof typeof replayRoutes> = {};
