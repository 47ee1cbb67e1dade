import { z } from "zod";
import { FollowUp } from "../follow-up.ts";
import { Id } from "../names.ts";
import { WorkspacePage } from "./page.ts";
import type { Route } from "./route.ts";

const params = z.object({ followUpId: Id });

export const followUpRoutes = {
  "GET /v1/follow-ups": {
    summary: "List the heartbeats, and the follow-ups that agents have set.",
    query: WorkspacePage,
    response: z.object({ followUps: z.array(FollowUp) }),
  },
  "DELETE /v1/follow-ups/{followUpId}": {
    summary: "Cancel a follow-up that an agent has set.",
    params,
    response: params,
  },
} satisfies Record<string, Route>;
