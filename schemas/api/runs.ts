import { z } from "zod";
import { CallerCredentials } from "../credentials.ts";
import { GitWish } from "../events/work.ts";
import { Mode } from "../mode.ts";
import { Count, Id, Name } from "../names.ts";
import { DeniedCall, ErrorFamily, Liveness, Place, RunLog, RunStatus } from "../run.ts";
import { AgentLayer, RunSettings } from "../settings/agent.ts";
import { CostCents, Usage } from "../usage.ts";
import { Worktree } from "../worktree.ts";
import { PlaceWish } from "./place.ts";
import type { Route } from "./route.ts";
import { JournalLine, StreamItem } from "./stream.ts";
import { FromWorkspace } from "./workspace.ts";

const MAX_PROMPT_CHARS = 10_000_000;

export const Prompt = z.string().max(MAX_PROMPT_CHARS).regex(/\S/, "Say what the agent should do");

export const StartRun = z.strictObject({
  ...FromWorkspace.shape,
  ...PlaceWish.shape,
  prompt: Prompt.describe("A task, or a slash command."),
  mode: Mode.optional().describe("Switches the space's mode."),
  git: GitWish.optional(),
  agent: Name.optional(),
  runId: Name.regex(
    /(?<!-[rs]\d+)$/,
    "Choose an id that does not end like a continuation's or a subagent's, in -r or -s and a number",
  )
    .optional()
    .describe("Makes the request safe to repeat: a run with this id is started once."),
  spaceId: Id.optional(),
  settings: AgentLayer.optional().describe("Settings for this run only."),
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
  denied: z.array(DeniedCall).describe("Calls that guardrails refused."),
  workdir: z.string().nullable(),
  runs: z.array(RunLog).describe("The run and its continuations. The totals above cover them all."),
});
export type RunReport = z.infer<typeof RunReport>;

export const StartedRun = z.object({
  outcome: z.enum(["started", "queued", "existed", "steered"]).describe("A busy agent takes the prompt as steering."),
  steeringId: Id.optional().describe("Given with steered. Its space says which run takes the message in the end."),
  run: RunReport,
  settings: RunSettings,
  place: Place,
  worktree: Worktree.optional(),
  sandbox: z.string().describe("Which one, or why there is none."),
});
export type StartedRun = z.infer<typeof StartedRun>;

export const MessageOutcome = z.union([
  StartedRun,
  z.object({ outcome: z.literal("command"), spaceId: Id, text: z.string() }),
  z.object({
    outcome: z.literal("goal"),
    spaceId: Id,
    goalId: Id,
    runId: Id.describe("Its first segment."),
    first: StartedRun,
  }),
]);
export type MessageOutcome = z.infer<typeof MessageOutcome>;

const params = z.object({ runId: Id });
const follow = z.stringbool().default(false);
const accepted = z.object({
  runId: Id,
  hadEnded: z.boolean().describe("Then the command reaches only runs that outlive it."),
});

export const runRoutes = {
  "POST /v1/runs": {
    summary: "Send a message, which starts a run or steers one.",
    body: StartRun,
    response: MessageOutcome,
  },
  "GET /v1/runs": {
    summary: "List runs, newest first.",
    query: z.object({
      workspace: Name.optional(),
      agent: Name.optional(),
      status: RunStatus.optional(),
      search: z.string().max(200).optional().describe("Text in the run's id or in the start of its task."),
      limit: z.coerce.number().int().min(1).max(1000).default(50),
      before: Id.optional().describe("The last run of the page before."),
    }),
    response: z.object({ runs: z.array(RunLog) }),
  },
  "GET /v1/runs/{runId}": { summary: "Show a run with its continuations.", params, response: RunReport },
  "GET /v1/runs/{runId}/family": {
    summary:
      "List the runs that a run is related to as a continuation, a subagent or a retry, itself included, oldest first.",
    params,
    response: z.object({ runs: z.array(RunLog) }),
  },
  "GET /v1/runs/{runId}/stream": {
    summary: "Stream a chain from its start, or from Last-Event-ID. With follow, until it ends.",
    params,
    query: z.object({
      follow,
      skipTurns: z.coerce.number().int().min(0).default(0).describe("Leaves out the first turns."),
    }),
    response: StreamItem,
    streams: true,
  },
  "GET /v1/runs/{runId}/events": {
    summary: "Read a run's journal. With follow, until the run ends.",
    params,
    query: z.object({ follow }),
    response: JournalLine,
    streams: true,
  },
  "POST /v1/runs/{runId}/steer": {
    summary: "Send a message that the agent gets at its next turn. After the ending it starts a new run.",
    params,
    body: z.strictObject({
      text: Prompt,
      messageId: Name.optional().describe("Makes the request safe to repeat."),
      credentials: StartRun.shape.credentials,
      author: StartRun.shape.author,
      git: StartRun.shape.git,
    }),
    response: MessageOutcome,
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
