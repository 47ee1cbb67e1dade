import type { NewGoalEvent } from "../../schemas/events/goal.ts";
import type { RunRequest, RunResult } from "../../schemas/run.ts";
import type { WorkspaceSettings } from "../../schemas/settings/workspace.ts";
import type { CostCents } from "../../schemas/usage.ts";
import { deriveId } from "../derive-id.ts";
import { checkAsk } from "../space/check.ts";
import { type GoalState, termsIn } from "./machine.ts";

export const COMPLETE_GOAL_TOOL = "complete_goal";

const INSTRUCTIONS = {
  goal:
    `Work toward the goal above. Call ${COMPLETE_GOAL_TOOL} once you have checked that it is reached. Until then, ` +
    "end with what is done and what comes next, and another segment goes on from there.",
  loop: `Do the task above once, and end with the result. It is repeated until you call ${COMPLETE_GOAL_TOOL}.`,
};

export function centsLeft(goal: GoalState): number {
  return (termsIn(goal).budgetCents ?? Infinity) - (goal.context.spentCents ?? 0);
}

/** A segment is one chain. Its cost cap is what keeps the goal inside its budget. */
export function nextSegment(goal: GoalState): NewGoalEvent {
  const { goalId, spaceId, kind, objective, agent, firstRunId, maxSegments, segmentCents, ...terms } = termsIn(goal);
  const { askedBy, settings, credentialRef, git, priced } = terms;
  const number = goal.context.segmentCount + 1;
  const isFirst = number === 1;
  const heading = `[Segment ${number}${maxSegments ? ` of ${maxSegments}` : ""}]`;
  return {
    type: "work.requested",
    data: {
      runId: isFirst ? firstRunId : deriveId("run", goalId, String(number)),
      agent: agent.name,
      task: `${objective}\n\n${heading} ${INSTRUCTIONS[kind]}`,
      wake: isFirst
        ? { reason: "userMessage", goalId, messageId: deriveId("msg", firstRunId) }
        : { reason: "followUp", goalId },
      steers: false,
      automatic: !isFirst,
      settings: priced ? { ...settings, max_chain_cost_cents: Math.min(segmentCents, centsLeft(goal)) } : settings,
      askedBy,
      credentialRef,
      git,
      spaceId,
    },
  };
}

/** A run of a goal that has ended, and what decides whether it is checked. */
export interface EndedWork {
  request: RunRequest;
  result: RunResult;
  /** Unlike the result's total, this has the runs that outlived it. */
  costCents: CostCents;
  checker: string | null | undefined;
  settings: WorkspaceSettings;
}

/** The space's checker reviews a completed segment before the goal goes on, under the same cap as a segment. */
export function checkOfSegment(goal: GoalState, { request, result, checker, settings }: EndedWork): NewGoalEvent[] {
  const { goalId, spaceId, objective, agent, segmentCents, priced, credentialRef } = termsIn(goal);
  if (!checker || checker === agent.name || result.status !== "completed") return [];
  const { max_chain_cost_cents: ownCents = Infinity } = { ...settings.defaults, ...settings.agents?.[checker] };
  const { isReached, summary } = goal.context;
  const answer = isReached ? `${summary}\n\n${result.answer}` : result.answer;
  const data = {
    ...checkAsk(checker, { agent, automatic: request.automatic, terms: request, task: objective }, answer),
    runId: deriveId("run", request.runId, "check"),
    wake: { reason: "childCompleted", goalId, childRunId: request.runId },
    settings: priced ? { max_chain_cost_cents: Math.min(segmentCents, ownCents, centsLeft(goal)) } : undefined,
    credentialRef,
    spaceId,
  } as const;
  return [{ type: "work.requested", data }];
}
