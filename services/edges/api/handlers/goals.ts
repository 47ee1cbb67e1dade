import type { goalRoutes } from "../../../../schemas/api/goals.ts";
import type { Handlers } from "../handler.ts";

export const goalHandlers: Handlers<keyof typeof goalRoutes> = {};
