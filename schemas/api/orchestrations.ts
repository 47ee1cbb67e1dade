import { z } from "zod";
import { Id } from "../names.ts";
import { OrchestrationReport, OrchestrationStatus } from "../orchestration.ts";
import { WorkspacePage } from "./page.ts";
import type { Route } from "./route.ts";

const params = z.object({ orchestrationId: Id });

export const orchestrationRoutes = {
  "GET /v1/orchestrations": {
    summary: "List orchestrations, newest first. A run in orchestrate mode proposes one.",
    query: WorkspacePage.extend({ status: OrchestrationStatus.optional() }),
    response: z.object({ orchestrations: z.array(OrchestrationReport) }),
  },
  "GET /v1/orchestrations/{orchestrationId}": {
    summary: "Show an orchestration.",
    params,
    response: OrchestrationReport,
  },
  "POST /v1/orchestrations/{orchestrationId}/cancel": {
    summary: "End an orchestration, and cancel its tickets that have not finished.",
    params,
    response: OrchestrationReport,
  },
} satisfies Record<string, Route>;
