import { isDeepStrictEqual } from "node:util";
import type { NewFollowUpEvent, PlannedFollowUp } from "../../schemas/events/follow-up.ts";
import type { Heartbeat } from "../../schemas/settings/follow-ups.ts";
import type { WorkspaceSettings } from "../../schemas/settings/workspace.ts";
import { nextCronTime } from "../cron.ts";
import { deriveId } from "../derive-id.ts";
import { decideInTurn } from "../fold/in-turn.ts";
import { releaseKeyOf } from "../sponsor.ts";
import { followUpEntity, type FollowUpState, pendingIn } from "./machine.ts";

const inTurn = decideInTurn<FollowUpState, NewFollowUpEvent>(followUpEntity.evolve);

export function setFollowUp(state: FollowUpState, plan: PlannedFollowUp): NewFollowUpEvent[] {
  return [
    ...releaseKeyOf(pendingIn(state)?.sponsor),
    { type: "FollowUpSet", data: plan },
    { type: "timer.set", data: { timerId: String(state.context.timerCount + 1), dueAt: plan.dueAt } },
  ];
}

export function cancelFollowUp(state: FollowUpState): NewFollowUpEvent[] {
  const plan = pendingIn(state);
  return plan ? [{ type: "FollowUpCancelled", data: {} }, ...releaseKeyOf(plan.sponsor)] : [];
}

/** One that comes due during the run before it waits for that run. */
export function wakeIfDue({ value, context: { plan, runCount } }: FollowUpState): NewFollowUpEvent[] {
  if (!plan || value.time !== "due" || value.run === "busy") return [];
  const { followUpId, agent, prompt: task, sponsor } = plan;
  const runId = deriveId("run", followUpId, String(runCount + 1));
  const wake = { reason: "followUp", followUpId } as const;
  const space = { spaceId: plan.spaceId ?? deriveId("space", runId), title: `Heartbeat of ${agent}` };
  return [
    {
      type: "work.requested",
      data: { ...sponsor, ...space, runId, agent, task, wake, steers: false, automatic: true },
    },
  ];
}

export function noteEnding(state: FollowUpState, runId: string): NewFollowUpEvent[] {
  const { run } = state.context;
  if (state.value.run !== "busy" || run?.runId !== runId) return [];
  return [{ type: "follow_up.run_ended", data: { runId } }, ...releaseKeyOf(run)];
}

export function heartbeatIdOf(workspace: string, agent: string): string {
  return deriveId("heartbeat", workspace, agent);
}

/** By agent. One under `defaults` is for every agent that is listed, or else for the default one. */
export function heartbeatsIn({ agents = {}, defaults }: WorkspaceSettings): Map<string, Heartbeat> {
  const layers = Object.keys(agents).length > 0 ? agents : { default: {} };
  return new Map(
    Object.entries<{ heartbeat?: Heartbeat }>(layers).flatMap(([agent, { heartbeat = defaults?.heartbeat }]) =>
      heartbeat ? [[agent, heartbeat]] : [],
    ),
  );
}

/** A heartbeat that has left the settings keeps its timer, which wakes nobody. */
export function isStillWanted(plan: Pick<PlannedFollowUp, "schedule" | "agent">, settings: WorkspaceSettings): boolean {
  return !plan.schedule || heartbeatsIn(settings).has(plan.agent);
}

export interface Beat {
  workspace: string;
  agent: string;
  /** As the settings have it now. */
  heartbeat: Heartbeat | undefined;
  /** The space of its earlier runs, unless that was deleted. */
  spaceId: string | undefined;
  nowMs: number;
}

/** Follows the settings, and wakes the agent when due. A beat that comes during the run before it is left out. */
export function keepHeartbeat(state: FollowUpState, beat: Beat): NewFollowUpEvent[] {
  const { workspace, agent, heartbeat, spaceId, nowMs } = beat;
  if (!heartbeat) return cancelFollowUp(state);
  const { prompt, ...schedule } = heartbeat;
  const known = pendingIn(state);
  const isAsPlanned = known?.prompt === prompt && isDeepStrictEqual(known.schedule, schedule);
  if (isAsPlanned && state.value.time === "set") return [];

  const dueAt = nextCronTime(schedule, nowMs);
  const followUpId = heartbeatIdOf(workspace, agent);
  const plan = { followUpId, workspace, agent, prompt, schedule, sponsor: { askedBy: "heartbeat" }, inARow: 0 };
  return inTurn(
    state,
    ({ value, context }) => wakeIfDue({ value, context: { ...context, plan: known && { ...known, prompt, spaceId } } }),
    (now) => (dueAt ? setFollowUp(now, { ...plan, dueAt, spaceId: now.context.run?.spaceId }) : cancelFollowUp(now)),
  );
}
