import { z } from "zod";
import { Count, Id, Timestamp } from "../names.ts";
import { type Dated, type EventOf, fact } from "./catalogue.ts";

const Slot = z.object({ runId: Id, item: Count });

export const SlotRequest = Slot.extend({ limit: z.int().positive(), since: Timestamp });
export type SlotRequest = z.infer<typeof SlotRequest>;

export const agentEvents = {
  "slot.requested": { description: "A run joined the queue for this agent's slots.", data: SlotRequest },
  "slot.granted": fact("A run may use one of this agent's slots.", Slot),
  "slot.released": { description: "A run left its slot, or the queue.", data: Slot },
};

export type NewAgentEvent = EventOf<typeof agentEvents>;
export type AgentEvent = Dated<NewAgentEvent>;
