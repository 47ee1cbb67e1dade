import { z } from "zod";
import { HostedRepository } from "./code-host.ts";
import { ToolDefinition } from "./conversation.ts";
import { Guardrails } from "./guardrails.ts";
import { Deliverable, Mode } from "./mode.ts";
import { Count, Id, Name, Timestamp } from "./names.ts";
import { Adapter } from "./settings/adapter.ts";
import { RunSettings } from "./settings/agent.ts";
import { WorktreeSettings } from "./settings/isolation.ts";
import { Spend } from "./usage.ts";
import { GitIdentity, RepositorySource, WorktreeBackend } from "./worktree.ts";

export const EndStatus = z.enum([
  "completed",
  "turn_limit",
  "time_limit",
  "token_limit",
  "budget_limit",
  "cancelled",
  "error",
]);
export type EndStatus = z.infer<typeof EndStatus>;

export const RunStatus = z.enum(["pending", "running", "restarted", ...EndStatus.options]);
export type RunStatus = z.infer<typeof RunStatus>;

export const Liveness = z.enum([
  "alive",
  "productive",
  "looping",
  "blocked",
  "stalled",
  "completed",
  "empty",
  "failed",
  "dead",
]);
export type Liveness = z.infer<typeof Liveness>;

export const ErrorFamily = z.enum([
  "transientUpstream",
  "sandboxInfrastructure",
  "budgetExceeded",
  "processLost",
  "silentRun",
  "unknown",
]);
export type ErrorFamily = z.infer<typeof ErrorFamily>;

export const RunFailure = z.object({ family: ErrorFamily, code: z.string(), message: z.string() });
export type RunFailure = z.infer<typeof RunFailure>;

export const WaitReason = z.enum(["pause", "backoff", "worker", "subagent", "approval"]);
export type WaitReason = z.infer<typeof WaitReason>;

export const Agent = z.object({ id: z.uuid(), name: Name });
export type Agent = z.infer<typeof Agent>;

export const Wake = z.object({
  reason: z.enum(["userMessage", "assignment", "pipelineStep", "childCompleted", "followUp", "recovery"]),
  messageId: Id.optional(),
  ticketId: Id.optional(),
  pipelineRunId: Id.optional(),
  goalId: Id.optional(),
  followUpId: Id.optional(),
  childRunId: Id.optional().describe("The run whose ending woke this one."),
});
export type Wake = z.infer<typeof Wake>;

export const RetryLineage = z.object({ parentRunId: Id, attempt: Count, summary: z.string() });

export const ForkPoint = z.object({ runId: Id, turn: Count.describe("The last turn that was taken over.") });

/** Where a space's agents work. */
export const Place = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("inPlace"), path: z.string(), host: z.string() }),
  z.object({
    kind: z.literal("copy"),
    path: z.string().describe("The folder that holds the space's root."),
    host: z.string(),
    repositories: z.array(RepositorySource),
    lender: Id.optional().describe("The space that owns the copy, where this one only works in it."),
    ...WorktreeSettings.shape,
  }),
]);
export type Place = z.infer<typeof Place>;

/** Who a run is and where it belongs. */
export const RunIdentity = z.object({
  runId: Id,
  rootRunId: Id.describe("The run that was asked for."),
  parentRunId: Id.optional(),
  relation: z.enum(["root", "continuation", "subagent"]).describe("How this run relates to the root run."),
  workspace: Name,
  spaceId: Id,
  agent: Agent,
  adapter: Adapter,
  mode: Mode,
  wake: Wake,
  depth: Count.describe("How many times the work was delegated to get here."),
  restartAttempt: Count.describe("N for the Nth continuation, else 0."),
  retry: RetryLineage.optional(),
  forkOf: ForkPoint.optional(),
  shell: z.boolean().optional().describe("True for a pipeline's shell step: one command, with no agent or model."),
});
export type RunIdentity = z.infer<typeof RunIdentity>;

export const McpTool = z.object({
  name: z.string().describe("As the model calls it."),
  server: Name,
  tool: z.string().describe("As the server calls it."),
  readOnly: z.boolean(),
});
export type McpTool = z.infer<typeof McpTool>;

/** What a run was set up with. A continuation takes it over, so that it depends on no file that may have changed. */
export const RunSetup = z.object({
  system: z.string().describe("The rendered system prompt, without the handover."),
  task: z.string().optional().describe("The task as the model gets it, where the original had to be cut."),
  todo: z.string().optional().describe("The space's to-do list when this run started."),
  tools: z.array(ToolDefinition),
  mcpTools: z.array(McpTool).optional().describe("Those of the tools that MCP servers run."),
  skills: z.array(z.object({ name: z.string(), path: z.string() })),
  root: z.string().describe("What the agent may change."),
  workdir: z.string(),
  scratchDir: z.string(),
  backend: WorktreeBackend.optional().describe("How the root was copied. Absent when the run works in place."),
  hosted: z.array(HostedRepository).optional().describe("Those of its repositories that the git gateway serves."),
  windowTokens: Count,
  credentialSource: z.string(),
  notices: z.array(z.string()).describe("What the user should know, such as that the window is a guess."),
});
export type RunSetup = z.infer<typeof RunSetup>;

/** What an earlier run leaves to the one that goes on with its work. */
export const Handover = z.object({
  priorTail: z.string(),
  pinned: z.string().optional(),
  deliverable: Deliverable.optional(),
});
export type Handover = z.infer<typeof Handover>;

/** What a run is given to work with. */
export const RunTerms = z.object({
  shell: RunIdentity.shape.shell,
  settings: RunSettings,
  priced: z.boolean().describe("False when the model has no known price."),
  publishSteps: z.boolean(),
  team: z.object({
    brief: z.string().optional(),
    persona: z.string().optional(),
    agents: z.array(z.object({ name: Name, role: z.string().optional() })),
  }),
  workspaceGuardrails: Guardrails.optional(),
  git: z
    .object({
      identity: GitIdentity,
      coAuthor: GitIdentity.optional(),
      byHostOwner: z
        .boolean()
        .optional()
        .describe("True when the server's owner asked, so that the fallback token may serve."),
    })
    .optional(),
  forkOf: ForkPoint.extend({ prompt: z.string().optional() }).optional(),
  refusal: RunFailure.optional().describe(
    "Why the work cannot start. The run then ends at once, so that its asker learns of it.",
  ),
  credentialRef: z.string().optional().describe("Names the caller's key in the encrypted store."),
});
export type RunTerms = z.infer<typeof RunTerms>;

export const RunRequest = RunIdentity.extend({
  ...RunTerms.shape,
  task: z.string(),
  askedBy: z.string(),
  automatic: z.boolean(),
  place: Place,
  delegatorsGuardrails: z
    .array(Guardrails)
    .optional()
    .describe("The rules of the agents above a subagent, which bind it too."),
  restartsLeft: Count,
  chainSpentCents: z.number().describe("What earlier runs have used of max_chain_cost_cents."),
  approvedPushes: z.array(z.string()).optional().describe("What a person let earlier runs of the chain push."),
  handover: Handover.optional(),
  setup: RunSetup.optional(),
});
export type RunRequest = z.infer<typeof RunRequest>;

export const RunResult = z.object({
  status: EndStatus,
  answer: z.string(),
  delivered: z.boolean().describe("True when the run gave what was asked of it."),
  liveness: Liveness,
  failure: RunFailure.optional(),
  deliverable: Deliverable.optional(),
  exitCode: z.int().optional().describe("Of a shell step's command."),
  subagents: z
    .object({ started: Count, counted: Count })
    .describe("This run's own, and how many of them are in its total."),
  own: Spend.describe("This run alone. Sum this one to count nothing twice."),
  total: Spend.describe("This run with its continuations and subagents."),
  restarts: Count,
  workedMs: z.number().optional().describe("Working time, as max_seconds counts it, with that of its continuations."),
  steeringDelivered: z.array(Id).describe("The steering that reached the model, in this run or its continuations."),
  stoppedAt: Timestamp.optional(),
  continuesAs: Id.optional().describe("The continuation that goes on by itself after a stop of this run only."),
});
export type RunResult = z.infer<typeof RunResult>;

export const DeniedCall = z.object({ tool: z.string(), call: z.string(), reason: z.string() });
export type DeniedCall = z.infer<typeof DeniedCall>;

/** What is known of one run at a glance. */
export const RunLog = RunIdentity.extend({
  task: z.string().describe("The start of the task."),
  model: z.string(),
  status: RunStatus,
  liveness: Liveness.optional(),
  waitingFor: WaitReason.optional(),
  retryAt: Timestamp.optional().describe("When the model is called again, during a back-off."),
  requestedAt: Timestamp,
  startedAt: Timestamp.optional(),
  endedAt: Timestamp.optional(),
  purgedAt: Timestamp.optional(),
  summary: z.string().optional().describe("The start of the answer."),
  delivered: z.boolean().optional(),
  failure: RunFailure.optional(),
  own: Spend,
  total: Spend.describe("Takes in each continuation and subagent once that has ended."),
  subagents: z.array(z.object({ runId: Id, counted: z.boolean() })),
  denied: z.array(DeniedCall).describe("The first calls that guardrails refused."),
  backend: WorktreeBackend.optional(),
  childRunId: Id.optional().describe("The continuation."),
  workdir: z.string().optional(),
  credentialSource: z.string().optional(),
  host: z.string().optional(),
  pid: Count.optional(),
  logPath: z.string().optional(),
});
export type RunLog = z.infer<typeof RunLog>;
