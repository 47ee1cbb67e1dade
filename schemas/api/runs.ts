import { z } from "zod";
import { CallerCredentials } from "../credentials.ts";
import { Count, Id, Name } from "../names.ts";
import { ErrorFamily, Liveness, Place, RunLog, RunStatus } from "../run.ts";
import { AgentLayer, RunSettings } from "../settings/agent.ts";
import { WorkspaceSettings } from "../settings/workspace.ts";
import { CostCents, Usage } from "../usage.ts";
import type { Route } from "./route.ts";
import { JournalLine, StreamItem } from "./stream.ts";

const MAX_PROMPT_CHARS = 10_000_000;

export const Prompt = z.string().max(MAX_PROMPT_CHARS).regex(/\S/, "Say what the agent should do");

export const StartRun = z.strictObject({
  workspace: Name,
  prompt: Prompt,
  folder: z.string().describe("The folder to work in, on the server. A space that exists keeps its own."),
  agent: Name.optional(),
  runId: Name.regex(/(?<!-r\d+)$/, "Choose an id that does not end like a continuation's, in -r and a number")
    .optional()
    .describe("Makes the request safe to repeat: a run with this id is started once."),
  spaceId: Id.optional(),
  settings: AgentLayer.optional().describe("Settings for this run only."),
  workspaceSettings: WorkspaceSettings.optional().describe("The caller's stint.yaml, recorded if it has changed."),
  credentials: CallerCredentials.optional().describe("Kept encrypted until the chain ends."),
  author: z.string().max(200).optional(),
});
export type StartRun = z.infer<typeof StartRun>;

export const RunReport = z.object({
  runId: Id,
  spaceId: Id,
  status: RunStatus,
  answer: z.string().nullable(),
  turns: Count,
  restarts: Count,
  usage: Usage,
  costCents: CostCents,
  liveness: Liveness.nullable(),
  errorFamily: ErrorFamily.nullable(),
  errorCode: z.string().nullable(),
  error: z.string().nullable(),
  workdir: z.string().nullable(),
  runs: z.array(RunLog).describe("The run and its continuations. The totals above cover them all."),
});
export type RunReport = z.infer<typeof RunReport>;

export const StartedRun = z.object({
  outcome: z.enum(["started", "existed", "steered"]).describe("A busy agent takes the prompt as steering."),
  run: RunReport,
  settings: RunSettings,
  place: Place,
});
export type StartedRun = z.infer<typeof StartedRun>;

const params = z.object({ runId: Id });
const follow = z.stringbool().default(false);
const accepted = z.object({ runId: Id });

export const runRoutes = {
  "POST /v1/runs": { summary: "Start a run.", body: StartRun, response: StartedRun },
  "GET /v1/runs": {
    summary: "List runs, newest first.",
    query: z.object({
      workspace: Name.optional(),
      agent: Name.optional(),
      status: RunStatus.optional(),
      limit: z.coerce.number().int().min(1).max(1000).default(50),
      before: Id.optional().describe("The last run of the page before."),
    }),
    response: z.object({ runs: z.array(RunLog) }),
  },
  "GET /v1/runs/{runId}": { summary: "Show a run with its continuations.", params, response: RunReport },
  "GET /v1/runs/{runId}/stream": {
    summary: "Stream a chain from its start, or from Last-Event-ID. With follow, until it ends.",
    params,
    query: z.object({ follow }),
    response: StreamItem,
    streams: true,
  },
  "GET /v1/runs/{runId}/events": { summary: "Read a run's journal.", params, response: JournalLine, streams: true },
  "POST /v1/runs/{runId}/steer": {
    summary: "Send a message that the agent gets at its next turn. After the ending it starts a new run.",
    params,
    body: z.strictObject({
      text: Prompt,
      messageId: Name.optional().describe("Makes the request safe to repeat while the agent is at work."),
      credentials: StartRun.shape.credentials,
      author: StartRun.shape.author,
    }),
    response: StartedRun,
  },
  "POST /v1/runs/{runId}/pause": { summary: "Pause at the next turn.", params, response: accepted },
  "POST /v1/runs/{runId}/resume": { summary: "Go on after a pause.", params, response: accepted },
  "POST /v1/runs/{runId}/stop": {
    summary: "End the chain, or with only just this run.",
    params,
    body: z.strictObject({ only: z.boolean().default(false) }),
    response: accepted,
  },
} satisfies Record<string, Route>;
