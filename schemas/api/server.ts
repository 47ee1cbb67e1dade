import { z } from "zod";
import { Count } from "../names.ts";
import type { Route } from "./route.ts";

export const Check = z.object({ name: z.string(), state: z.enum(["ok", "warning", "failed"]), detail: z.string() });
export type Check = z.infer<typeof Check>;

const Progress = z.object({ done: Count, total: Count }).describe("Commits of the journal.");
export type Progress = z.infer<typeof Progress>;

export const serverRoutes = {
  "GET /v1/server": { summary: "Identify the server.", response: z.object({ version: z.string(), pid: Count }) },
  "POST /v1/server/down": { summary: "Drain and stop every Stint process of this home.", response: z.object({}) },
  "GET /v1/server/checks": { summary: "Check the server's health.", response: z.object({ checks: z.array(Check) }) },
  "POST /v1/server/outside-access": {
    summary: "Get the credentials for consuming public events from outside. Null on a NATS that Stint did not start.",
    response: z.object({ url: z.string(), user: z.string(), password: z.string() }).nullable(),
  },
  "POST /v1/server/parked/retry": { summary: "Try the parked events again.", response: z.object({ events: Count }) },
  "POST /v1/server/rebuild": { summary: "Empty the read models, and have them filled again.", response: Progress },
  "GET /v1/server/projection": { summary: "How much of the journal the read models hold.", response: Progress },
} satisfies Record<string, Route>;
