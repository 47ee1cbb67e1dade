import { z } from "zod";
import { Count, Id } from "../names.ts";
import { type EventOf, fact } from "./catalogue.ts";

export const Fact = z.object({
  factId: Id,
  number: Count.describe("Counted from 1, in the order of saving."),
  text: z.string().min(1).max(1000),
  savedBy: z.string(),
  runId: Id.optional(),
});
export type Fact = z.infer<typeof Fact>;

/** One journal for each workspace. */
export const memoryEvents = {
  "memory.saved": fact("A fact was added to the workspace's memory.", Fact),
  "memory.forgotten": fact("A fact was taken out of the workspace's memory.", z.object({ factId: Id })),
};

export type NewMemoryEvent = EventOf<typeof memoryEvents>;
