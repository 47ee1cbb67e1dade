import { z } from "zod";
import { Id, Name, Timestamp } from "../names.ts";
import { Agent, EndStatus, Place, RunTerms, Wake } from "../run.ts";
import { type Dated, type EventOf } from "./catalogue.ts";
import { PublicText } from "./public-text.ts";

export const Author = z.object({ kind: z.enum(["person", "agent"]), name: z.string() });
export type Author = z.infer<typeof Author>;

export const SpaceMessage = z.object({
  messageId: Id,
  spaceId: Id,
  author: Author,
  text: z.string(),
  closes: z.object({ runId: Id, status: EndStatus }).optional().describe("Set on a chain's one closing message."),
});
export type SpaceMessage = z.infer<typeof SpaceMessage>;

/** The intent to start a run, committed before the run exists. */
export const WorkOrder = z.object({ runId: Id, agent: Agent, wake: Wake, task: z.string(), terms: RunTerms });
export type WorkOrder = z.infer<typeof WorkOrder>;

export const spaceEvents = {
  "space.created": { description: "A space was made.", data: z.object({ workspace: Name, place: Place }) },
  MessageReceived: {
    description: "A message is stored in a space.",
    data: SpaceMessage,
    published: SpaceMessage.extend({ text: PublicText }),
  },
  "work.opened": { description: "An idle agent was given a task.", data: WorkOrder },
  "work.steered": {
    description: "A message is meant for an agent that is at work.",
    data: z.object({ agentId: z.uuid(), messageId: Id, text: z.string(), postedAt: Timestamp }),
  },
  "work.closed": {
    description: "A chain ended, and its closing message is stored.",
    data: z.object({
      agentId: z.uuid(),
      runId: Id,
      continuesAs: Id.optional(),
      settled: z.array(Id).describe("The steering messages that need no new run."),
    }),
  },
};

export type NewSpaceEvent = EventOf<typeof spaceEvents>;
export type SpaceEvent = Dated<NewSpaceEvent>;
