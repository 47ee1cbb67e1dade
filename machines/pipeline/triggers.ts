import type { Entity } from "../../schemas/events/entities.ts";
import type { CronTrigger, NewTriggerEvent, Watch } from "../../schemas/events/trigger.ts";
import type { Fault } from "../../schemas/pipeline.ts";
import type { Pipelines } from "../../schemas/settings/pipelines.ts";
import { nextCronTime } from "../cron.ts";
import { deriveId } from "../derive-id.ts";

/** Stops a chain of distinct pipelines too, whose branches could multiply. */
const MAX_LINEAGE = 8;

export interface Schedule {
  trigger?: CronTrigger;
  /** Set while a timer is pending. */
  dueAt?: string;
  lastRunId?: string;
}

/** One cron trigger of one pipeline. A changed pattern is another entity. */
export const scheduleEntity: Entity<"trigger", Schedule> = {
  kind: "trigger",
  snapshotName: "schedule-1",
  initial: {},
  evolve(schedule, { type, data }) {
    if (type === "schedule.armed") return { ...schedule, trigger: data };
    if (type === "timer.set") return { ...schedule, dueAt: data.dueAt };
    if (type !== "schedule.ticked") return schedule;
    return { trigger: schedule.trigger, lastRunId: data.pipelineRunId ?? schedule.lastRunId };
  },
};

/** A workspace's cron triggers, by the id of their entity. */
export function schedulesIn(workspace: string, pipelines: Pipelines = {}): Map<string, CronTrigger> {
  const triggers = Object.entries(pipelines).flatMap(([pipeline, { on = [] }]) =>
    on.flatMap(({ cron, timezone }) => (cron ? { pipeline, cron, timezone } : [])),
  );
  return new Map(
    triggers.map((each) => [deriveId("cron", workspace, each.pipeline, each.cron, each.timezone ?? ""), each]),
  );
}

export function arm(schedule: Schedule, trigger: CronTrigger, afterMs: number): NewTriggerEvent[] {
  const dueAt = schedule.dueAt ? undefined : nextCronTime(trigger, afterMs);
  if (!dueAt) return [];
  const timer = { type: "timer.set", data: { timerId: dueAt, dueAt } } as const;
  return schedule.trigger ? [timer] : [{ type: "schedule.armed", data: trigger }, timer];
}

/** The store has one of these, which every copy of the advancer follows. */
export const WATCHES_ID = "watches";

export const watchesEntity: Entity<"trigger", Watch[]> = {
  kind: "trigger",
  snapshotName: "watches-1",
  initial: [],
  evolve(watches, { type, data }) {
    if (type === "watch.started") return [...watches, data];
    if (type !== "watch.ended") return watches;
    return watches.filter((watch) => watch.workspace !== data.workspace || watch.type !== data.type);
  },
};

/** Makes a workspace's watches those that its pipelines name. */
export function updateWatches(
  all: Watch[],
  { workspace, since }: Omit<Watch, "type">,
  pipelines: Pipelines = {},
): NewTriggerEvent[] {
  const wanted = new Set(Object.values(pipelines).flatMap(({ on = [] }) => on.flatMap(({ event }) => event ?? [])));
  const watches = all.filter((watch) => watch.workspace === workspace);
  const added = [...wanted].filter((type) => !watches.some((watch) => watch.type === type));
  return [
    ...watches.filter(({ type }) => !wanted.has(type)).map((data) => ({ type: "watch.ended", data }) as const),
    ...added.map((type) => ({ type: "watch.started", data: { workspace, type, since } }) as const),
  ];
}

/** Why a pipeline must not start for an event that the runs of `lineage` led to. */
export function loopIn(lineage: string[], pipeline: string, eventType: string): Fault | undefined {
  const what = lineage.includes(pipeline)
    ? `${pipeline} triggered itself through ${eventType}`
    : lineage.length >= MAX_LINEAGE && `${MAX_LINEAGE} pipelines triggered each other in a row`;
  if (!what) return undefined;
  const chain = [...lineage, pipeline].join(" -> ");
  return { code: "trigger_loop", message: `Stopped a loop: ${what} (${chain}). Narrow the trigger with if.` };
}
