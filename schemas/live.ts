import { z } from "zod";
import { Count } from "./names.ts";

/** Output that is still being made. It travels on core NATS for viewers and is never stored. */
export const LiveDelta = z.discriminatedUnion("type", [
  z.object({
    type: z.enum(["text", "thinking"]),
    text: z.string(),
    /** How many model.replied and model.failed events of this run came before the call that is streaming. */
    modelCall: Count,
  }),
  z.object({ type: z.literal("toolOutput"), text: z.string(), callId: z.string() }),
]);
export type LiveDelta = z.infer<typeof LiveDelta>;

export function liveSubject(runId: string): string {
  return `stint.live.${runId}`;
}
