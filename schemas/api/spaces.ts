import { z } from "zod";
import { Fact } from "../events/memory.ts";
import { Author, SpaceMessage, SpaceOptions, TodoItem } from "../events/space.ts";
import { Mode } from "../mode.ts";
import { Count, Id, Name, Timestamp } from "../names.ts";
import { Place } from "../run.ts";
import { PlaceWish } from "./place.ts";
import type { Route } from "./route.ts";
import { StartRun } from "./runs.ts";
import { FromWorkspace } from "./workspace.ts";

const SpaceFacts = SpaceOptions.extend({
  spaceId: Id,
  workspace: Name,
  mode: Mode,
  isDeleted: z.boolean(),
  heldBy: z.string().optional().describe("The person who has taken it over."),
  messageCount: Count,
});

export const SpaceSummary = SpaceFacts.extend({
  opening: z.string().optional().describe("The start of its first message."),
  createdAt: Timestamp,
  updatedAt: Timestamp,
});
export type SpaceSummary = z.infer<typeof SpaceSummary>;

const Task = z.object({ agent: Name, runId: Id });

export const SpaceView = SpaceFacts.extend({
  place: Place,
  workdir: z.string().optional().describe("Absent when the working copy is gone."),
  members: z.array(Author),
  defaultAgent: Name.optional().describe("Who gets a message that names nobody."),
  todo: z.array(TodoItem),
  working: z.array(Task),
  waiting: z.array(Task),
});
export type SpaceView = z.infer<typeof SpaceView>;

export const NumberedMessage = SpaceMessage.extend({ number: Count.describe("Counted from 1."), at: Timestamp });
export type NumberedMessage = z.infer<typeof NumberedMessage>;

const params = z.object({ spaceId: Id });
const inWorkspace = z.object({ workspace: Name });
const number = z.coerce.number().int().min(0).max(1e9);
const limit = z.coerce.number().int().min(1).max(1000).default(50);
const author = StartRun.shape.author;

export const spaceRoutes = {
  "GET /v1/spaces": {
    summary: "List a workspace's spaces, the one that was last active first.",
    query: inWorkspace.extend({
      deleted: z.stringbool().default(false).describe("Take in deleted spaces."),
      limit,
      before: Id.optional().describe("The last space of the page before."),
    }),
    response: z.object({ spaces: z.array(SpaceSummary) }),
  },
  "POST /v1/spaces": {
    summary: "Make a space, with its copy of the repositories. Send it messages with POST /v1/runs.",
    body: z.strictObject({ ...FromWorkspace.shape, ...PlaceWish.shape, ...SpaceOptions.shape }),
    response: SpaceView,
  },
  "GET /v1/spaces/{spaceId}": { summary: "Show a space, and who is at work in it.", params, response: SpaceView },
  "PATCH /v1/spaces/{spaceId}": {
    summary: "Change a space's title, mode, checker or rules. What is left out stays.",
    params,
    body: z.strictObject(SpaceOptions.shape),
    response: SpaceView,
  },
  "GET /v1/spaces/{spaceId}/messages": {
    summary: "Read a page of a space's messages, oldest first. By default the newest page.",
    params,
    query: z.object({ before: number.optional(), after: number.optional(), limit }),
    response: z.object({ messages: z.array(NumberedMessage), messageCount: Count }),
  },
  "GET /v1/spaces/{spaceId}/stream": {
    summary: "Stream a space's messages after the numbered one, and then each new one.",
    params,
    query: z.object({ after: number.default(0) }),
    response: NumberedMessage,
    streams: true,
  },
  "GET /v1/spaces/{spaceId}/steering/{steeringId}": {
    summary: "Say which run takes a message that was sent to a busy agent.",
    params: params.extend({ steeringId: Id }),
    response: z.object({
      runId: Id,
      isFinal: z.boolean().describe("False while that run may still end without it, and leave it to a new one."),
    }),
  },
  "POST /v1/spaces/{spaceId}/take-over": {
    summary: "Hold a space: its runs pause at their next turn, and no new one starts.",
    params,
    body: z.strictObject({ author }),
    response: SpaceView,
  },
  "POST /v1/spaces/{spaceId}/hand-back": {
    summary: "Let go of a space. Its agents are told what has changed, and go on.",
    params,
    body: z.strictObject({ author, note: z.string().max(50_000).optional() }),
    response: z.object({ space: SpaceView, told: z.string().describe("The message that the agents get.") }),
  },
  "GET /v1/workspaces/{workspace}/memory": {
    summary: "List the facts in a workspace's memory, newest first.",
    params: inWorkspace,
    query: z.object({ limit, before: number.optional().describe("The number of the last fact of the page before.") }),
    response: z.object({ facts: z.array(Fact) }),
  },
  "DELETE /v1/workspaces/{workspace}/memory/{factId}": {
    summary: "Forget a fact.",
    params: inWorkspace.extend({ factId: Id }),
    response: z.object({ factId: Id }),
  },
} satisfies Record<string, Route>;
