import type { authRoutes } from "../../../../schemas/api/auth.ts";
import type { Handlers } from "../handler.ts";

export const authHandlers: Handlers<keyof typeof authRoutes> = {};
