import type { RunData } from "../../schemas/events/run.ts";
import type { NewSpaceEvent, SpaceMessage } from "../../schemas/events/space.ts";
import type { Ask } from "../../schemas/events/work.ts";
import { deriveId } from "../derive-id.ts";
import { describeEnding } from "../run/delegation.ts";
import { checkAsk } from "./check.ts";
import { callOn, isAsked, notice, openWaiting } from "./dispatch.ts";
import { releaseKeys } from "./keys.ts";
import { askFrom, asksByMention } from "./mentions.ts";
import { inTurn } from "./space.ts";
import type { Space, Work } from "./state.ts";

type Ending = RunData<"AgentRunCompleted">;

/** Leaves a chain's one closing message, and starts whatever waited for that or follows from it. */
export function closeChain(space: Space, ending: Ending): NewSpaceEvent[] {
  const { runId, rootRunId, spaceId, agent, status, continuesAs } = ending;
  const work = space.work[agent.id];
  if (work?.order.runId !== rootRunId || work.closed.includes(runId)) return [];

  const message: SpaceMessage = {
    messageId: deriveId("msg", runId, "closing"),
    spaceId,
    author: { kind: ending.shell ? "system" : "agent", name: agent.name },
    text: closingText(ending),
    closes: { runId, status },
  };
  const settled = settledSteering(work, ending);
  const asks = status === "completed" ? [...asksByMention(work.order, message), ...checkOf(space, work, message)] : [];
  return inTurn(
    space,
    () => [
      { type: "MessageReceived", data: message },
      { type: "work.closed", data: { agentId: agent.id, runId, continuesAs, settled } },
    ],
    (now) => (now.work[agent.id] ? [] : queueLateSteering(work, settled)),
    openWaiting,
    (now) => callOn(now, spaceId, asks),
    (now) => releaseKeys(space, now),
  );
}

/** A stop also withdraws what was said before it. */
function settledSteering({ steering }: Work, { steeringDelivered, stoppedAt }: Ending): string[] {
  return steering
    .filter(({ runId, postedAt }) => steeringDelivered.includes(runId) || (stoppedAt && postedAt <= stoppedAt))
    .map(({ runId }) => runId);
}

/** Messages that came too late for the run share one new run, under the first one's order. */
function queueLateSteering({ steering }: Work, settled: string[]): NewSpaceEvent[] {
  const late = steering.filter(({ runId }) => !settled.includes(runId));
  return late[0]
    ? [{ type: "work.queued", data: { ...late[0], task: late.map(({ task }) => task).join("\n\n") } }]
    : [];
}

/** A goal asks for the checks of its segments itself, so that its budget pays for them. */
function checkOf({ checker }: Space, { order }: Work, { messageId, text, closes }: SpaceMessage): Ask[] {
  if (!checker || checker === order.agent.name || order.wake.goalId) return [];
  const wake = { reason: "childCompleted", messageId, childRunId: closes?.runId } as const;
  return [{ ...checkAsk(checker, order, text), runId: deriveId("run", messageId, "check"), wake }];
}

function closingText({ status, answer, failure }: Ending): string {
  if (status === "completed") return answer || "The run ended without an answer.";
  const reason = failure?.message ?? `The run ended as ${status}.`;
  return answer ? `${answer}\n\n${reason}` : reason;
}

/** Tells an agent of a subagent that it did not wait for: as steering while it works, else in a new run. */
export function reportDetached(
  space: Space,
  delegator: Parameters<typeof askFrom>[0],
  ending: Ending,
): NewSpaceEvent[] {
  const { runId: childRunId, spaceId } = ending;
  const runId = deriveId("run", childRunId, "detached");
  if (isAsked(space, runId) || space.isDeleted) return [];
  const task = describeEnding({ ...ending, commandId: childRunId });
  const ask: Ask = {
    ...askFrom(delegator),
    runId,
    agent: delegator.agent.name,
    askedBy: ending.agent.name,
    settings: delegator.terms.settings,
    task,
    wake: { reason: "childCompleted", childRunId, messageId: deriveId("msg", runId, "notice") },
    // Only a new run counts against the limit on agents waking each other.
    byAgent: !space.work[delegator.agent.id],
  };
  return inTurn(
    space,
    () => [notice(spaceId, runId, task)],
    (now) => callOn(now, spaceId, [ask]),
  );
}
