import { z } from "zod";
import { Id } from "../names.ts";
import type { Route } from "./route.ts";
import { MessageOutcome } from "./runs.ts";
import { Caller } from "./tickets.ts";
import { FromWorkspace } from "./workspace.ts";

export const retryRoutes = {
  "POST /v1/runs/{runId}/retry": {
    summary: "Dispatch the task of a run that has ended again, in its space and with its retry lineage.",
    params: z.object({ runId: Id }),
    body: z.strictObject({ ...FromWorkspace.partial().shape, ...Caller.shape }),
    response: MessageOutcome,
  },
} satisfies Record<string, Route>;
