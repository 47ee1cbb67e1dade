import { z } from "zod";
import { Pause } from "../events/standing.ts";
import { Count, Id, Name, Timestamp } from "../names.ts";
import { Agent, EndStatus } from "../run.ts";
import { RunSettings } from "../settings/agent.ts";
import { SpendAndCap } from "./budgets.ts";
import type { Route } from "./route.ts";

export const Presence = z
  .enum(["neverRun", "running", "blocked", "failed", "idle"])
  .describe("Blocked: a run waits for a person or a back-off, or the last one ended at a limit.");
export type Presence = z.infer<typeof Presence>;

const AgentStanding = Agent.extend({
  status: z.enum(["active", "paused"]),
  pauses: z.array(Pause),
});
export type AgentStanding = z.infer<typeof AgentStanding>;

export const RosterEntry = AgentStanding.extend({
  role: Name.optional(),
  presence: Presence,
  runId: Id.optional().describe("The run that gives it this presence."),
  since: Timestamp.optional(),
  open: z.object({ pending: Count, running: Count, blocked: Count }).describe("Its runs that have not ended."),
  lastEnding: z.object({ runId: Id, status: EndStatus, endedAt: Timestamp }).optional(),
});
export type RosterEntry = z.infer<typeof RosterEntry>;

const Roster = z.object({ agents: z.array(RosterEntry) });
const inWorkspace = z.object({ workspace: Name });
const params = inWorkspace.extend({ agent: Name });
const by = z.string().min(1).max(200).default("someone");

/** Where the presence roster says that a workspace's roster has changed. It is only a hint, and may be lost. */
export function rosterSubject(workspace: string): string {
  return `stint.roster.${workspace}`;
}

export const agentRoutes = {
  "GET /v1/workspaces/{workspace}/agents": {
    summary: "List a workspace's agents, with what each is doing.",
    params: inWorkspace,
    response: Roster,
  },
  "GET /v1/workspaces/{workspace}/presence": {
    summary: "Stream that list: at once, and again whenever it has changed.",
    params: inWorkspace,
    response: Roster,
    streams: true,
  },
  "GET /v1/workspaces/{workspace}/agents/{agent}": {
    summary: "Show an agent, with its spend this month and the settings in effect.",
    params,
    response: RosterEntry.extend({
      budget: SpendAndCap,
      settings: RunSettings.partial({ model: true }).describe("With no model, each caller's credentials choose one."),
      chosen: z.array(z.string()).describe("The settings that the workspace sets. The others have their defaults."),
    }),
  },
  "POST /v1/workspaces/{workspace}/agents/{agent}/pause": {
    summary: "Hold the work that would start by itself, or with gate all new work.",
    params,
    body: z.strictObject({ by, reason: z.string().max(500).optional(), gate: z.boolean().default(false) }),
    response: AgentStanding,
  },
  "POST /v1/workspaces/{workspace}/agents/{agent}/resume": {
    summary: "Lift every pause. The caps that it has reached do not pause it again this month.",
    params,
    body: z.strictObject({ by }),
    response: AgentStanding,
  },
} satisfies Record<string, Route>;
