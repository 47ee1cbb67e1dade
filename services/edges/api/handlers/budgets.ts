import type { budgetRoutes } from "../../../../schemas/api/budgets.ts";
import type { Handlers } from "../handler.ts";

export const budgetHandlers: Handlers<keyof typeof budgetRoutes> = {};
