import { StintError } from "../../schemas/errors.ts";
import { GoalRequest, type NewSpaceEvent, type SpaceMessage, type WorkOrder } from "../../schemas/events/space.ts";
import type { Ask } from "../../schemas/events/work.ts";
import type { Mode } from "../../schemas/mode.ts";
import { checkOnHarness } from "../adapters/support.ts";
import { deriveId } from "../derive-id.ts";
import type { Command } from "./commands.ts";
import { callOn, checkUsable, dispatch, isOrdered } from "./dispatch.ts";
import { inTurn } from "./space.ts";
import type { Space } from "./state.ts";

export type SpaceCreated = Extract<NewSpaceEvent, { type: "space.created" }>;

/** A person's message. */
export interface Post {
  workspace: string;
  /** Given when this message is to make the space. */
  created: SpaceCreated | undefined;
  message: SpaceMessage;
  /** For the agent that it is addressed to. */
  order: WorkOrder;
  /** For the others that it mentions. */
  asks: Ask[];
  /** Takes the place of the order: the goal supervisor starts its runs. */
  goal?: GoalRequest;
  at: string;
}

/** Stores a message and decides, in the same commit, which runs it reaches. */
export function postMessage(space: Space, post: Post, credentialRef: string | undefined): NewSpaceEvent[] {
  const { workspace, created, message, order, asks, goal, at } = post;
  if (isOrdered(space, order.runId)) return [];
  const work = (now: Space): NewSpaceEvent[] =>
    inTurn(
      now,
      (next) => dispatch(next, { ...order, terms: { ...order.terms, credentialRef } }, { steers: true, at }),
      (next) =>
        callOn(
          next,
          message.spaceId,
          asks.map((ask) => ({ ...ask, credentialRef })),
        ),
    );
  return inTurn(
    space,
    (now) => enter(now, message.spaceId, workspace, created),
    (now) => switchMode(now, order.mode),
    () => [{ type: "MessageReceived", data: message }],
    goal ? () => [{ type: "GoalRequested", data: { ...goal, credentialRef } }] : work,
  );
}

/** Makes the space if that is asked for, and else checks that it can be used. */
export function enter(
  space: Space,
  spaceId: string,
  workspace: string,
  created: SpaceCreated | undefined,
): NewSpaceEvent[] {
  if (created && !space.place) return [created];
  checkUsable(space, spaceId, workspace);
  return [];
}

export function switchMode(space: Space, mode: Mode): NewSpaceEvent[] {
  return space.mode === mode ? [] : [{ type: "space.changed", data: { mode } }];
}

export function goalIdOf(firstRunId: string): string {
  return deriveId("goal", firstRunId);
}

export function goalOf(
  command: Extract<Command, { kind: "goal" | "loop" }>,
  ask: Ask,
  order: WorkOrder,
  spaceId: string,
): GoalRequest {
  checkOnHarness(order.terms.settings, `/${command.kind}`);
  const { kind, text: objective, budgetCents, maxSegments } = command;
  const {
    runId: firstRunId,
    agent,
    askedBy,
    terms: {
      priced,
      settings: { model },
    },
  } = order;
  if (!priced && (maxSegments === undefined || budgetCents !== undefined)) {
    const message = `${model} has no known price, so no budget can bound the ${kind}. Use /${kind} --max SEGMENTS, or give the model a price.`;
    throw new StintError("invalid", "goal_without_price", message);
  }
  const request = {
    goalId: goalIdOf(firstRunId),
    spaceId,
    kind,
    objective,
    budgetCents,
    maxSegments,
    agent,
    askedBy,
    firstRunId,
  };
  const goal = GoalRequest.safeParse({ ...request, settings: { ...ask.settings, model }, priced, git: ask.git });
  if (goal.success) return goal.data;
  throw new StintError(
    "invalid",
    "goal_too_long",
    `A ${kind} may have 50,000 characters. Put the rest in a file that the agent can read.`,
  );
}
