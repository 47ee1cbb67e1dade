import type { worktreeRoutes } from "../../../../schemas/api/worktrees.ts";
import type { Handlers } from "../handler.ts";

export const worktreeHandlers: Handlers<keyof typeof worktreeRoutes> = {};
