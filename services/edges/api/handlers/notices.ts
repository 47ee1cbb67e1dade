import type { noticeRoutes } from "../../../../schemas/api/notices.ts";
import type { Handlers } from "../handler.ts";

export const noticeHandlers: Handlers<keyof typeof noticeRoutes> = {};
