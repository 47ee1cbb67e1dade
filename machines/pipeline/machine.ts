import { assign, setup, type SnapshotFrom } from "xstate";
import type { Entity } from "../../schemas/events/entities.ts";
import type { PipelineEvent } from "../../schemas/events/pipeline.ts";
import { foldOf } from "../fold/fold.ts";
import { emptyContext, type PipelineContext } from "./context.ts";
import { changesFor } from "./updates.ts";

const note = { actions: "note" } as const;

function to<Target extends string>(target: Target): { target: Target; actions: "note" } {
  return { target, actions: "note" };
}

function endsAs<Status extends string>(
  status: Status,
): { guard: { type: "endsAs"; params: string }; target: Status; actions: "note" } {
  return { guard: { type: "endsAs", params: status }, ...to(status) };
}

/** What is at work can end, or be told to, both while the run goes on and while it stops. */
const whileOpen = {
  "pipeline.attempt_interrupted": note,
  "pipeline.attempt_ended": note,
  "approval.answered": note,
  "timer.fired": note,
  PipelineStepCompleted: note,
  PipelineRunCompleted: [endsAs("completed"), endsAs("failed"), endsAs("cancelled")],
} as const;

/** A pipeline run's life. Its state is the fold of its journal, and `advance` reads from it what is due. */
export const pipelineMachine = setup({
  types: { context: {} as PipelineContext, events: {} as PipelineEvent },
  actions: { note: assign(({ context, event }) => changesFor(context, event)) },
  guards: { endsAs: ({ event }, status: string) => "status" in event.data && event.data.status === status },
}).createMachine({
  id: "pipeline",
  context: emptyContext,
  initial: "new",
  states: {
    new: { on: { PipelineRunStarted: to("running") } },
    running: {
      on: {
        ...whileOpen,
        "pipeline.step_started": note,
        "pipeline.attempt_started": note,
        "pipeline.stopping": to("stopping"),
      },
    },
    stopping: { description: "Starts nothing, and waits for its attempts, so that its cost is whole.", on: whileOpen },
    completed: {},
    failed: { on: { "pipeline.retried": to("running") } },
    cancelled: { on: { "pipeline.retried": to("running") } },
  },
});

export type PipelineRun = SnapshotFrom<typeof pipelineMachine>;

export const pipelineEntity: Entity<"pipeline", PipelineRun> = { kind: "pipeline", ...foldOf(pipelineMachine) };

export function isOpen({ value }: PipelineRun): boolean {
  return value === "running" || value === "stopping";
}
