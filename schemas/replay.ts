import { z } from "zod";
import { ReplyPart, ToolResult } from "./conversation.ts";
import { Count, Id, Timestamp } from "./names.ts";
import { ForkPoint, Liveness } from "./run.ts";
import { CostCents, Spend } from "./usage.ts";
import { FileChange } from "./worktree.ts";

export const Decision = z.object({
  kind: z.enum([
    "forked",
    "pruned",
    "summarised",
    "steered",
    "advised",
    "failed",
    "denied",
    "approval",
    "delegated",
    "waited",
    "recovered",
    "stalled",
    "uncheckpointed",
    "restarted",
    "ended",
  ]),
  reason: z.string(),
  subagentId: Id.optional(),
});
export type Decision = z.infer<typeof Decision>;

export const TurnStep = z.object({
  turn: Count.describe("Counted from 1 across the chain."),
  runId: Id,
  at: Timestamp,
  outcome: z.enum(["replied", "finale", "unanswered"]).describe("The last two do not count against a turn limit."),
  states: z.array(z.string()).describe("Those of the run machine, in the order in which the turn first reached them."),
  liveness: Liveness.describe("At the turn's end."),
  contextTokens: Count.describe("The size of the request, as Stint estimated it beforehand."),
  inputTokens: Count,
  outputTokens: Count,
  costCents: CostCents.describe("The reply, and any summary that was made for it."),
  elapsedMs: Count.describe("The model's and the tools' time."),
  tools: z.array(z.string()),
  failedTools: Count,
  before: z.array(Decision).describe("What was decided ahead of the reply."),
  after: z.array(Decision),
});
export type TurnStep = z.infer<typeof TurnStep>;

export const Timeline = z.object({
  runs: z.array(z.object({ runId: Id, adapter: z.string(), model: z.string(), windowTokens: Count.optional() })),
  forkOf: ForkPoint.optional(),
  state: z.string().describe("The run machine's, now."),
  liveness: Liveness,
  spend: Spend.describe("The chain's own, without its subagents'."),
  turns: z.array(TurnStep),
  closing: z.array(Decision).describe("What was decided after the last turn, such as the ending."),
});
export type Timeline = z.infer<typeof Timeline>;

export const TurnDetail = TurnStep.extend({
  reply: z.array(ReplyPart),
  results: z.array(ToolResult.extend({ callId: z.string(), name: z.string(), elapsedMs: Count })),
  changes: z.union([
    z.object({ files: z.array(FileChange), patch: z.string(), patchIsCut: z.boolean() }),
    z.object({ unknown: z.string().describe("Why.") }),
  ]),
});
export type TurnDetail = z.infer<typeof TurnDetail>;

export const Verdict = z.object({
  verified: Count.describe("Requests that match their digest, those for failed calls and summaries included."),
  difference: z.object({ turn: Count, runId: Id, what: z.string() }).nullable().describe("The first, if any."),
});
export type Verdict = z.infer<typeof Verdict>;

export const MachineGraph = z.object({
  name: z.string(),
  states: z.array(
    z.object({
      id: z.string().describe("The path from the top, such as run.open.running.thinking."),
      name: z.string(),
      parent: z.string().optional(),
      kind: z.enum(["atomic", "compound", "parallel", "final", "history"]),
      isInitial: z.boolean(),
      description: z.string().optional(),
    }),
  ),
  transitions: z.array(z.object({ from: z.string(), to: z.string(), events: z.array(z.string()) })),
});
export type MachineGraph = z.infer<typeof MachineGraph>;

export const EXPORT_VERSION = 1;

/** One line of an export. The header comes first and the end last. */
export const ExportRecord = z.discriminatedUnion("record", [
  z.object({ record: z.literal("header"), version: z.int(), stint: z.string(), runId: Id }),
  z.object({
    record: z.literal("commit"),
    runId: Id,
    seq: Count,
    events: z.array(z.object({ id: z.string(), type: z.string(), at: Timestamp, data: z.unknown() })),
  }),
  z.object({ record: z.literal("blob"), name: z.string(), base64: z.string() }),
  z.object({ record: z.literal("end"), runs: Count, commits: Count, blobs: Count }),
]);
export type ExportRecord = z.infer<typeof ExportRecord>;
