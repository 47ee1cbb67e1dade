import type { Entity } from "../../schemas/events/entities.ts";
import type { NewRunEvent } from "../../schemas/events/run.ts";
import type { Liveness } from "../../schemas/run.ts";
import { evolveConversation } from "../context/conversation.ts";
import { type Conversation, emptyConversation } from "../context/state.ts";
import { livenessFold, livenessOf, type LivenessState } from "../liveness/liveness.ts";
import { phaseOf, type Run, runEntity } from "./machine.ts";

/** All that it takes to go on with a run. Live work, recovery and replay fold the journal into this alike. */
export interface RunState {
  run: Run;
  conversation: Conversation;
  liveness: LivenessState;
  /** The liveness that other services were last told. */
  announced: Liveness;
}

export const runStateEntity: Entity<"run", RunState> = {
  kind: "run",
  initial: {
    run: runEntity.initial,
    conversation: emptyConversation,
    liveness: livenessFold.initial,
    announced: "alive",
  },
  evolve(state, event) {
    const run = runEntity.evolve(state.run, event);
    if (run === state.run) return state;
    return {
      run,
      conversation: evolveConversation(state.conversation, event),
      liveness: livenessFold.evolve(state.liveness, event),
      announced: event.type === "run.liveness_changed" ? event.data.liveness : state.announced,
    };
  },
};

/** An ending carries its own liveness. */
export function livenessNews(state: RunState): NewRunEvent[] {
  const liveness = livenessOf(state.liveness);
  if (liveness === state.announced || phaseOf(state.run) === "ended") return [];
  return [{ type: "run.liveness_changed", data: { liveness } }];
}
