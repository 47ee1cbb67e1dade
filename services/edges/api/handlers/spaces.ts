import type { spaceRoutes } from "../../../../schemas/api/spaces.ts";
import type { Handlers } from "../handler.ts";

export const spaceHandlers: Handlers<keyof typeof spaceRoutes> = {};
