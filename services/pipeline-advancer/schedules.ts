import type { Platform } from "../../infra/platform.ts";
import { deriveId } from "../../machines/derive-id.ts";
import { isOpen, pipelineEntity } from "../../machines/pipeline/machine.ts";
import { arm, scheduleEntity, schedulesIn } from "../../machines/pipeline/triggers.ts";
import { workspaceEntity } from "../../machines/workspace/workspace.ts";
import type { Origin } from "../../schemas/commit.ts";
import { requestForPipeline, startPipelineRun } from "../common/pipeline-runs.ts";

/** Gives each of the workspace's cron triggers a timer, unless it has one. With `only`, just that trigger. */
export async function armSchedules({ entities }: Platform, origin: Origin, only?: string): Promise<void> {
  const { settings } = await entities.load(workspaceEntity, origin.workspace);
  for (const [id, trigger] of schedulesIn(origin.workspace, settings.pipelines)) {
    if (only === undefined || id === only)
      await entities.update(scheduleEntity, id, origin, (now) => arm(now, trigger, Date.now()));
  }
}

/** A schedule's time has come. The next one is counted from now, so those that were missed start one run. */
export async function tick(platform: Platform, id: string, dueAt: string, origin: Origin): Promise<void> {
  const { entities } = platform;
  const { workspace, causationId } = origin;
  const [schedule, state] = await Promise.all([
    entities.load(scheduleEntity, id),
    entities.load(workspaceEntity, workspace),
  ]);
  if (schedule.dueAt === dueAt) {
    const pipeline = schedulesIn(workspace, state.settings.pipelines).get(id)?.pipeline;
    const isBusy = schedule.lastRunId !== undefined && isOpen(await entities.load(pipelineEntity, schedule.lastRunId));
    const pipelineRunId = pipeline && !isBusy ? deriveId("pipe", id, dueAt) : undefined;
    if (pipeline && pipelineRunId) {
      const event = { type: "cron", time: dueAt };
      const wanted = { pipelineRunId, workspace, pipeline, trigger: "cron", askedBy: "cron", event } as const;
      await startPipelineRun(platform, await requestForPipeline(platform, state, wanted), causationId);
    }
    await entities.update(scheduleEntity, id, origin, (now) =>
      now.dueAt === dueAt ? [{ type: "schedule.ticked", data: { pipelineRunId } }] : [],
    );
  }
  await armSchedules(platform, origin, id);
}
