import { z } from "zod";
import { Id } from "../names.ts";
import type { Route } from "./route.ts";

export const PurgeOutcome = z.object({
  spaceId: Id,
  runIds: z.array(Id).describe("Each goes with its continuations and subagents."),
  isFinished: z.boolean().describe("False when it takes long. It goes on by itself, and ends with PurgeFinished."),
  laterRunIds: z.array(Id).describe("The space's later runs, which may have been shown the purged text."),
});
export type PurgeOutcome = z.infer<typeof PurgeOutcome>;

export const purgeRoutes = {
  "POST /v1/runs/{runId}/purge": {
    summary: "Delete the text of a finished run for good. What it spent stays.",
    params: z.object({ runId: Id }),
    response: PurgeOutcome,
  },
  "POST /v1/spaces/{spaceId}/purge": {
    summary: "Purge every run of a space.",
    params: z.object({ spaceId: Id }),
    response: PurgeOutcome,
  },
} satisfies Record<string, Route>;
