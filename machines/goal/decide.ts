import { StintError } from "../../schemas/errors.ts";
import type { NewGoalEvent } from "../../schemas/events/goal.ts";
import type { RunCommand } from "../../schemas/events/run.ts";
import type { GoalRequest } from "../../schemas/events/space.ts";
import type { GoalEnding } from "../../schemas/goal.ts";
import type { WorkspaceSettings } from "../../schemas/settings/workspace.ts";
import { decideInTurn } from "../fold/in-turn.ts";
import { summaryOf } from "../run/retry.ts";
import { releaseKeyOf } from "../sponsor.ts";
import { layerFor } from "../workspace/agents.ts";
import { goalEntity, type GoalState, isCheck, isOver, termsIn } from "./machine.ts";
import { centsLeft, checkOfSegment, type EndedWork, nextSegment } from "./segment.ts";

const SEGMENT_CENTS = 500;
const GOAL_CENTS = 5000;
const MAX_FRUITLESS_SEGMENTS = 3;
/** Less than this is what rounding leaves of a budget that is spent. */
const DUST_CENTS = 1e-6;

const inTurn = decideInTurn<GoalState, NewGoalEvent>(goalEntity.evolve);

/** The caller's own cost cap bounds the whole goal, and the agent's each segment. */
export function start(
  goal: GoalState,
  request: GoalRequest & { workspace: string },
  settings: WorkspaceSettings,
): NewGoalEvent[] {
  if (goal.value !== "new") return [];
  const budgetCents = request.budgetCents ?? request.settings.max_chain_cost_cents ?? GOAL_CENTS;
  const { max_chain_cost_cents: chainCents = Infinity } = layerFor(settings, request.agent, request.settings);
  const limits = {
    budgetCents: request.priced ? budgetCents : undefined,
    segmentCents: Math.min(SEGMENT_CENTS, chainCents),
  };
  return inTurn(goal, () => [{ type: "GoalStarted", data: { ...request, ...limits } }], goOn);
}

/** Counts a segment or its check, and decides what follows. */
export function endWork(goal: GoalState, ended: EndedWork): NewGoalEvent[] {
  const {
    request: { runId, wake },
    result,
    costCents,
  } = ended;
  if (goal.context.runId !== runId) return [];
  const { status, delivered } = result;
  const isFruitless = status === "error" || (status === "completed" && !delivered);
  const data = { runId, status, isFruitless, summary: summaryOf(result), costCents };
  return inTurn(
    goal,
    () => [
      isCheck(wake) ? { type: "goal.check_ended", data: { runId, costCents } } : { type: "goal.segment_ended", data },
    ],
    (now) => (isCheck(wake) || now.context.endedAt || isSpent(now) ? [] : checkOfSegment(now, ended)),
    endIfDue,
    // Whoever stops a segment does not want the next one to start at once.
    (now) => (status === "cancelled" && now.value === "active" ? pause(now, `Its run ${runId} was stopped.`) : []),
    goOn,
    releaseIfOver,
  );
}

function endIfDue(goal: GoalState): NewGoalEvent[] {
  const { kind, maxSegments = Infinity } = termsIn(goal);
  const { endedAt, isReached, fruitlessInARow, segmentCount } = goal.context;
  const endAs = (status: GoalEnding, reason?: string): NewGoalEvent[] => [
    { type: "GoalEnded", data: { status, reason } },
  ];
  if (endedAt !== undefined || goal.context.runId) return [];
  if (isReached) return endAs("completed");
  if (fruitlessInARow >= Math.min(MAX_FRUITLESS_SEGMENTS, maxSegments)) {
    return endAs("failed", `${fruitlessInARow} of its segments in a row failed or gave no answer.`);
  }
  const hasUsedSegments = segmentCount >= maxSegments;
  if (hasUsedSegments && kind === "loop" && goal.context.segments.at(-1)?.status === "completed") {
    return endAs("completed");
  }
  if (isSpent(goal)) return endAs("exhausted", "Its budget is spent.");
  return hasUsedSegments ? endAs("exhausted", "It has used all its segments.") : [];
}

function isSpent(goal: GoalState): boolean {
  return centsLeft(goal) < DUST_CENTS;
}

function goOn(goal: GoalState): NewGoalEvent[] {
  return goal.value === "active" && !goal.context.runId ? [nextSegment(goal)] : [];
}

function releaseIfOver(goal: GoalState): NewGoalEvent[] {
  return isOver(goal) ? releaseKeyOf(termsIn(goal)) : [];
}

export function reach(goal: GoalState, runId: string, summary: string): NewGoalEvent[] {
  checkOpen(goal);
  if (goal.context.runId === runId) return [{ type: "goal.reached", data: { summary } }];
  throw new StintError("conflict", "segment_over", "This run is no longer the goal's segment. End with a reply.");
}

export function pause(goal: GoalState, reason: string): NewGoalEvent[] {
  checkOpen(goal);
  return goal.value === "active" ? [{ type: "GoalPaused", data: { reason } }] : [];
}

export function resume(goal: GoalState): NewGoalEvent[] {
  checkOpen(goal);
  return goal.value === "paused" ? inTurn(goal, () => [{ type: "GoalResumed", data: {} }], goOn) : [];
}

export function cancel(goal: GoalState, reason: string): NewGoalEvent[] {
  if (goal.value === "cancelled") return [];
  checkOpen(goal);
  return inTurn(goal, () => [{ type: "GoalEnded", data: { status: "cancelled", reason } }], releaseIfOver);
}

function checkOpen(goal: GoalState): void {
  if (goal.context.endedAt === undefined) return;
  const { goalId, spaceId, kind } = termsIn(goal);
  const message = `The ${kind} ${goalId} has ended as ${goal.value}. Start another with: stint run --space ${spaceId} "/${kind} ..."`;
  throw new StintError("conflict", "goal_ended", message);
}

/** What the goal's status means for the segment that is at work. */
export function commandForSegment(goal: GoalState): RunCommand {
  if (goal.context.endedAt) return { type: "run.stop_requested", data: { commandId: "goal-ended", only: false } };
  const data = { commandId: `goal-switch-${goal.context.switches}` };
  return { type: goal.value === "paused" ? "run.pause_requested" : "run.resume_requested", data };
}
