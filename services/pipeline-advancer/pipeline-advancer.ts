import type { Service } from "../../infra/async/service.ts";
import { startReactor } from "../../infra/nats/reactor.ts";
import type { Platform } from "../../infra/platform.ts";
import { advance } from "../../machines/pipeline/advance.ts";
import { resultOfRun } from "../../machines/pipeline/attempt-end.ts";
import { settle } from "../../machines/pipeline/commands.ts";
import { proposedPlan } from "../../machines/pipeline/plan.ts";
import { wasCut } from "../../schemas/events/public-text.ts";
import type { CloudEvent } from "../../schemas/events/public.ts";
import { updatePipelineRun } from "../common/pipeline-runs.ts";
import { wholeEvent } from "../common/whole-event.ts";
import { reportToParent, tendAttempt } from "./attempts.ts";
import { proposePlan } from "./plans.ts";
import { armSchedules, tick } from "./schedules.ts";
import { dropWatch, serveWatches, syncWatches } from "./watches.ts";

/** Starts pipeline runs when their triggers fire, and moves each on when something that it waits for has happened. */
export async function startPipelineAdvancer(platform: Platform): Promise<Service> {
  const advanceItsRun = async ({ entitykind, workspace, subject: pipelineRunId, id }: CloudEvent): Promise<void> => {
    if (entitykind === "pipeline")
      await updatePipelineRun(platform, { workspace, pipelineRunId, causationId: id }, advance);
  };

  const reactor = await startReactor("pipeline-advancer", platform, {
    async AgentRunCompleted(event) {
      const { settlesWork, wake, runId, workspace, answer } = event.data;
      const { pipelineRunId } = wake;
      const plan = proposedPlan(event.data);
      if (plan) await proposePlan(platform, runId, plan, event.id);
      if (!settlesWork || !pipelineRunId) return;
      const result = resultOfRun(wasCut(answer) ? (await wholeEvent(platform, event)).data : event.data);
      await updatePipelineRun(platform, { workspace, pipelineRunId, causationId: event.id }, (run, now) =>
        settle(run, runId, result, now),
      );
    },
    async "pipeline.attempt_started"({ subject, data }, origin) {
      if (data.kind === "message" || data.kind === "pipeline")
        await tendAttempt(platform, subject, data.attemptId, origin);
    },
    "pipeline.attempt_interrupted": ({ subject, data }, origin) =>
      tendAttempt(platform, subject, data.attemptId, origin),
    async PipelineRunCompleted({ data, id }) {
      if (data.parentId) await reportToParent(platform, data.pipelineRunId, data.parentId, id);
    },
    "approval.answered": advanceItsRun,
    "timer.fired": (event, origin) =>
      event.entitykind === "trigger" ? tick(platform, event.subject, event.data.dueAt, origin) : advanceItsRun(event),
    async "settings.applied"({ time }, origin) {
      await syncWatches(platform, time, origin);
      await armSchedules(platform, origin);
    },
    "watch.ended": ({ data }) => dropWatch(platform, data),
  });
  const watches = serveWatches(platform);
  return {
    async stop() {
      await Promise.all([reactor.stop(), watches.stop()]);
    },
  };
}
