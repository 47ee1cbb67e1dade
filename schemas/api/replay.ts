import { z } from "zod";
import { ModelRequest } from "../conversation.ts";
import { CloudEvent } from "../events/public.ts";
import { Count, Id, Name } from "../names.ts";
import { ExportRecord, MachineGraph, Timeline, TurnDetail, Verdict } from "../replay.ts";
import { ModelName } from "../settings/model.ts";
import type { Route } from "./route.ts";
import { MessageOutcome, Prompt, StartRun } from "./runs.ts";

const count = z.coerce.number<number>().int().nonnegative();
const params = z.object({ runId: Id });
const ofTurn = params.extend({ turn: count });

export const ForkRun = z.strictObject({
  ...StartRun.pick({ runId: true, credentials: true, author: true, git: true }).shape,
  turn: Count.describe("The last turn to take over, with its tool results and file changes. 0 starts again."),
  prompt: Prompt.optional().describe("Added to the conversation."),
  model: ModelName.optional(),
});
export type ForkRun = z.infer<typeof ForkRun>;

export const EventFilter = z.object({
  workspace: Name.optional(),
  type: z.string().max(2000).optional().describe("Event types, with commas between them."),
  since: z.iso.datetime({ offset: true }).optional(),
  afterSeq: count.default(0).describe("The seq of the last event that the caller has."),
  follow: z.stringbool().default(false),
});
export type EventFilter = z.infer<typeof EventFilter>;

export const StreamedEvent = CloudEvent.extend({ seq: Count.describe("Its sequence in the stream.") });
export type StreamedEvent = z.infer<typeof StreamedEvent>;

export const replayRoutes = {
  "GET /v1/runs/{runId}/timeline": {
    summary: "Replay a run's whole chain, in one short entry a turn.",
    params,
    query: z.object({
      from: count.default(1).describe("Leaves out the turns before this one."),
      to: count.optional().describe("The last turn to give. The journal is then read only that far, which is quicker."),
    }),
    response: Timeline.extend({
      hasMore: z.boolean().describe("True when turns follow to. The fields beside turns may then be behind."),
    }),
  },
  "GET /v1/runs/{runId}/turns/{turn}": {
    summary: "Show a turn's reply, tool results and file changes.",
    params: ofTurn,
    response: TurnDetail,
  },
  "GET /v1/runs/{runId}/turns/{turn}/request": {
    summary: "Rebuild what the model was sent at a turn.",
    params: ofTurn,
    response: ModelRequest,
  },
  "GET /v1/runs/{runId}/verification": {
    summary: "Fold a chain again, and compare each request with the digest that was recorded for it.",
    params,
    response: Verdict,
  },
  "GET /v1/runs/{runId}/attachments/{digest}": {
    summary: "Get the bytes of the image whose blob is named run.{runId}/{digest}.",
    params: params.extend({ digest: z.hash("sha256") }),
    response: z.file(),
  },
  "POST /v1/runs/{runId}/forks": {
    summary: "Start a run in a new space, with the conversation and the files as they were after a turn.",
    params,
    body: ForkRun,
    response: MessageOutcome,
  },
  "GET /v1/runs/{runId}/export": {
    summary: "Stream the journals of a chain and its subagents, and their images.",
    params,
    response: ExportRecord,
    streams: true,
  },
  "GET /v1/machines/{name}": {
    summary: "Get the states and transitions of a machine.",
    params: z.object({ name: z.enum(["run", "liveness", "followUp", "goal", "orchestration", "pipeline", "ticket"]) }),
    response: MachineGraph,
  },
  "GET /v1/events": {
    summary: "Read the public stream from its start, a sequence or a time. With follow, new events come too.",
    query: EventFilter,
    response: StreamedEvent,
    streams: true,
  },
} satisfies Record<string, Route>;
