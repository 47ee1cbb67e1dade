import type { ticketRoutes } from "../../../../schemas/api/tickets.ts";
import type { Handlers } from "../handler.ts";

export const ticketHandlers: Handlers<keyof typeof ticketRoutes> = {};
