import { assign, setup } from "xstate";
import type { Entity } from "../../schemas/events/entities.ts";
import type { FollowUpEvent, PlannedFollowUp } from "../../schemas/events/follow-up.ts";
import { type Plain, plainFoldOf } from "../fold/plain-fold.ts";

interface FollowUpContext {
  /** The latest plan. It stays when it has been carried out or cancelled. */
  plan?: PlannedFollowUp;
  timerId?: string;
  timerCount: number;
  /** The latest run, with the key that it was lent. */
  run?: { runId: string; spaceId: string; credentialRef?: string };
  runCount: number;
}

/** An agent's heartbeat, or the one follow-up that it has in a space. The next time can be set while a run is at work. */
export const followUpMachine = setup({
  types: { context: {} as FollowUpContext, events: {} as FollowUpEvent },
}).createMachine({
  id: "followUp",
  context: { timerCount: 0, runCount: 0 },
  type: "parallel",
  states: {
    time: {
      initial: "unset",
      on: {
        FollowUpSet: { target: ".set", actions: assign(({ event }) => ({ plan: event.data })) },
        FollowUpCancelled: ".unset",
      },
      states: {
        unset: {},
        set: {
          on: {
            "timer.set": {
              actions: assign(({ context, event }) => ({
                timerId: event.data.timerId,
                timerCount: context.timerCount + 1,
              })),
            },
            "timer.fired": { guard: ({ context, event }) => event.data.timerId === context.timerId, target: "due" },
          },
        },
        due: { on: { "work.requested": "unset" } },
      },
    },
    run: {
      initial: "idle",
      states: {
        idle: {
          on: {
            "work.requested": {
              target: "busy",
              actions: assign(({ context, event: { data } }) => ({
                run: { runId: data.runId, spaceId: data.spaceId, credentialRef: data.credentialRef },
                runCount: context.runCount + 1,
              })),
            },
          },
        },
        busy: { on: { "follow_up.run_ended": "idle" } },
      },
    },
  },
});

export type FollowUpState = Plain<typeof followUpMachine>;

export const followUpEntity: Entity<"followUp", FollowUpState> = {
  kind: "followUp",
  snapshotName: "follow-up-1",
  ...plainFoldOf(followUpMachine),
};

/** The plan that is still to be carried out. */
export function pendingIn({ value, context }: FollowUpState): PlannedFollowUp | undefined {
  return value.time === "unset" ? undefined : context.plan;
}
