import { z } from "zod";
import { Guardrails } from "../guardrails.ts";
import { Mode } from "../mode.ts";
import { Count, Id, Name, Timestamp } from "../names.ts";
import { Agent, EndStatus, Place, RunTerms } from "../run.ts";
import { AgentLayer } from "../settings/agent.ts";
import { Checkpoint } from "../worktree.ts";
import { type Dated, type EventOf, fact } from "./catalogue.ts";
import { PublicText } from "./public-text.ts";
import { Ask } from "./work.ts";

export const Author = z.object({ kind: z.enum(["person", "agent", "system"]), name: z.string() });
export type Author = z.infer<typeof Author>;

export const SpaceMessage = z.object({
  messageId: Id,
  spaceId: Id,
  author: Author,
  text: z.string(),
  closes: z.object({ runId: Id, status: EndStatus }).optional().describe("Set on a chain's one closing message."),
  announced: z.boolean().optional().describe("True for a pipeline's message step, which gives a notice."),
});
export type SpaceMessage = z.infer<typeof SpaceMessage>;

/** The intent to start a run, committed before the run exists. */
export const WorkOrder = Ask.pick({
  runId: true,
  task: true,
  wake: true,
  askedBy: true,
  automatic: true,
  retry: true,
}).extend({
  agent: Agent,
  mode: Mode,
  terms: RunTerms,
});
export type WorkOrder = z.infer<typeof WorkOrder>;

export const TodoItem = z.object({ text: z.string().min(1).max(500), done: z.boolean().default(false) });
export type TodoItem = z.infer<typeof TodoItem>;
export const TodoList = z.array(TodoItem).max(100);

export const SpaceOptions = z.object({
  title: z.string().max(200).optional(),
  mode: Mode.optional(),
  checker: Name.nullable().optional().describe("The agent that reviews every other agent's finished work."),
  guardrails: Guardrails.optional(),
});
export type SpaceOptions = z.infer<typeof SpaceOptions>;

export const Holder = z.object({
  by: z.string(),
  since: Timestamp,
  checkpoint: Checkpoint.optional().describe("The files of a copy, as they were then."),
});
export type Holder = z.infer<typeof Holder>;

export const GoalRequest = z.object({
  goalId: Id,
  spaceId: Id,
  kind: z.enum(["goal", "loop"]),
  objective: z.string().max(50_000),
  budgetCents: z.number().positive().optional(),
  maxSegments: Count.optional(),
  agent: Agent,
  askedBy: z.string(),
  firstRunId: Id,
  settings: AgentLayer.describe("What the caller set for its runs, with the model."),
  priced: z.boolean(),
  git: Ask.shape.git,
  credentialRef: z.string().optional().describe("The caller's key. It is the goal's to forget."),
});
export type GoalRequest = z.infer<typeof GoalRequest>;

export const spaceEvents = {
  "space.created": {
    description: "A space was made.",
    data: SpaceOptions.extend({ workspace: Name, place: Place }),
  },
  "space.changed": { description: "A space's title, mode, checker or rules changed.", data: SpaceOptions },
  "space.taken_over": fact(
    "A person holds the space. Nothing is dispatched into it, and its runs pause.",
    Holder.extend({ commandId: Id }),
  ),
  "space.handed_back": fact("The person let go of the space.", z.object({ by: z.string(), commandId: Id })),
  "space.deleted": fact("A space's working copy was reclaimed. Its history stays.", z.object({})),
  PurgeRequested: fact(
    "The text of these runs is to be deleted.",
    z.object({
      runIds: z.array(Id),
      copy: z.string().optional().describe("The folder of the working copy that they worked in."),
    }),
  ),
  PurgeFinished: fact(
    "The text of these runs is deleted. Whoever keeps copies of their events should delete those too.",
    z.object({ runIds: z.array(Id) }),
  ),
  "todo.changed": { description: "The to-do list changed.", data: z.object({ items: TodoList }) },
  MessageReceived: {
    description: "A message is stored in a space.",
    data: SpaceMessage,
    published: SpaceMessage.extend({ text: PublicText }),
  },
  GoalRequested: fact("Someone asked for /goal or /loop.", GoalRequest),
  "work.asked": { description: "An agent was called on. The dispatcher resolves its settings.", data: Ask },
  "work.dropped": {
    description: "A call on an agent came to nothing.",
    data: z.object({ runId: Id, reason: z.string() }),
  },
  "work.queued": { description: "An order waits for its agent, or for the space.", data: WorkOrder },
  "work.opened": { description: "An idle agent was given an order.", data: WorkOrder },
  "work.steered": {
    description: "A message is meant for an agent that is at work. If it comes too late, it gets this order instead.",
    data: WorkOrder.extend({ postedAt: Timestamp }),
  },
  "work.closed": {
    description: "A chain ended, and its closing message is stored.",
    data: z.object({
      agentId: z.uuid(),
      runId: Id,
      continuesAs: Id.optional(),
      settled: z.array(Id).describe("The steering that needs no run of its own, by the id of that run."),
    }),
  },
  "keys.released": fact(
    "No work in the space needs these callers' keys any more.",
    z.object({ refs: z.array(z.string()) }),
  ),
};

export type NewSpaceEvent = EventOf<typeof spaceEvents>;
export type SpaceEvent = Dated<NewSpaceEvent>;
