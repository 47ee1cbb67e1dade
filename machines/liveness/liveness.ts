import { assign, setup, type SnapshotFrom } from "xstate";
import type { RunEvent } from "../../schemas/events/run.ts";
import type { Liveness } from "../../schemas/run.ts";
import { type Fold, foldOf } from "../fold/fold.ts";
import { emptyLoopGuard, evolveLoopGuard, isLooping, type LoopGuard } from "./loop-guard.ts";

/** Failing calls are part of ordinary work, and each change of liveness is published, so a few change nothing. */
const FAILURES_UNTIL_UNPRODUCTIVE = 5;

const ENDINGS = ["completed", "empty", "blocked", "failed", "dead"] as const;

export const livenessMachine = setup({
  types: { context: {} as { failuresInARow: number }, events: {} as RunEvent | { type: "loop.left" } },
  actions: {
    countFailure: assign({ failuresInARow: ({ context }) => context.failuresInARow + 1 }),
    forgetFailures: assign({ failuresInARow: 0 }),
  },
}).createMachine({
  id: "liveness",
  context: { failuresInARow: 0 },
  initial: "running",
  states: {
    running: {
      initial: "working",
      states: {
        working: {
          initial: "alive",
          states: {
            alive: { on: { "tool.completed": { guard: ({ event }) => !event.data.isError, target: "productive" } } },
            productive: {
              entry: "forgetFailures",
              on: {
                "tool.completed": [
                  { guard: ({ event }) => !event.data.isError, actions: "forgetFailures" },
                  {
                    guard: ({ context }) => context.failuresInARow + 1 >= FAILURES_UNTIL_UNPRODUCTIVE,
                    target: "alive",
                  },
                  { actions: "countFailure" },
                ],
              },
            },
            looping: { on: { "loop.left": "alive" } },
            asBefore: { type: "history" },
          },
        },
        blocked: {
          on: {
            "run.woken": "working.asBefore",
            ApprovalSettled: "working.asBefore",
            "model.replied": "working.asBefore",
            "context.summarised": "working.asBefore",
          },
        },
        stalled: {
          on: {
            "silence.noticed": { guard: ({ event }) => event.data.stage === "over", target: "working.asBefore" },
            "model.replied": "working.asBefore",
            "tool.completed": "working.asBefore",
          },
        },
      },
      on: {
        "advice.given": { guard: ({ event }) => event.data.kind === "loop", target: ".working.looping" },
        "model.failed": { guard: ({ event }) => event.data.retryAt !== undefined, target: ".blocked" },
        ApprovalRequested: ".blocked",
        "run.waiting": {
          guard: ({ event }) => event.data.reason !== "worker" && event.data.reason !== "subagent",
          target: ".blocked",
        },
        "silence.noticed": { guard: ({ event }) => event.data.stage !== "over", target: ".stalled" },
        AgentRunCompleted: ENDINGS.map((ending) => ({
          guard: ({ event }: { event: Extract<RunEvent, { type: "AgentRunCompleted" }> }) =>
            event.data.liveness === ending,
          target: ending,
        })),
      },
    },
    completed: { type: "final" },
    empty: { type: "final" },
    blocked: { type: "final" },
    failed: { type: "final" },
    dead: { type: "final" },
  },
});

type Snapshot = SnapshotFrom<typeof livenessMachine>;

export interface LivenessState {
  readonly snapshot: Snapshot;
  /** Tells the machine when a loop is over. It is also what `loopAdvice` takes. */
  readonly loopGuard: LoopGuard;
}

const machineFold = foldOf(livenessMachine);

export const livenessFold: Fold<LivenessState, RunEvent> = {
  initial: { snapshot: machineFold.initial, loopGuard: emptyLoopGuard },
  evolve(state, event) {
    const loopGuard = evolveLoopGuard(state.loopGuard, event);
    const liveness = livenessOf(state);
    let snapshot: Snapshot = state.snapshot;
    if (liveness === "looping" && !isLooping(loopGuard)) snapshot = machineFold.evolve(snapshot, { type: "loop.left" });
    if (!(liveness === "productive" && isMoreOfTheSame(snapshot, event)))
      snapshot = machineFold.evolve(snapshot, event);
    return snapshot === state.snapshot && loopGuard === state.loopGuard ? state : { snapshot, loopGuard };
  },
};

/** The steps of a healthy turn leave a productive run as it is, and asking the machine costs more than the rest of them. */
function isMoreOfTheSame({ context }: Snapshot, event: RunEvent): boolean {
  if (event.type === "tool.completed") return !event.data.isError && context.failuresInARow === 0;
  return event.type === "model.replied" || event.type === "tool.started";
}

export function livenessOf({ snapshot: { value } }: LivenessState): Liveness {
  if (typeof value === "string") return value;
  return typeof value.running === "string" ? value.running : value.running.working;
}
