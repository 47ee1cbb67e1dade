import type { approvalRoutes } from "../../../../schemas/api/approvals.ts";
import type { Handlers } from "../handler.ts";

export const approvalHandlers: Handlers<keyof typeof approvalRoutes> = {};
