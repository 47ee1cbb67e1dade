import type {
  AnyMachineSnapshot,
  AnyStateMachine,
  AnyTransitionDefinition,
  ContextFrom,
  EventFromLogic,
  SnapshotFrom,
} from "xstate";
import { type Fold, foldOf } from "./fold.ts";

/**
 * The same fold as `foldOf` gives, several times faster, for a machine with no parallel states whose every transition
 * has one action: assigning `changesFor`. The machine still picks each transition, but works out only once where it leads.
 */
export function quickFoldOf<Machine extends AnyStateMachine>(
  machine: Machine,
  changesFor: (context: ContextFrom<Machine>, event: EventFromLogic<Machine>) => object,
): Fold<SnapshotFrom<Machine>, EventFromLogic<Machine>> {
  const plain = foldOf<AnyStateMachine>(machine) as Fold<AnyMachineSnapshot, EventFromLogic<Machine>>;
  const landings = new Map<AnyTransitionDefinition, AnyMachineSnapshot>();

  function evolve(state: AnyMachineSnapshot, event: EventFromLogic<Machine>): AnyMachineSnapshot {
    const [transition] = machine.getTransitionData(state, event);
    if (!transition) return state;
    const landing = transition.target ? landings.get(transition) : state;
    if (landing) {
      const context: unknown = { ...state.context, ...changesFor(state.context as ContextFrom<Machine>, event) };
      return { ...landing, historyValue: state.historyValue, context };
    }
    const after = plain.evolve(state, event);
    const readsHistory = transition.target?.some(({ type }) => type === "history");
    if (transition.source.type === "atomic" && !readsHistory && after.historyValue === state.historyValue)
      landings.set(transition, { ...after, context: undefined });
    return after;
  }
  return { initial: plain.initial, evolve } as unknown as Fold<SnapshotFrom<Machine>, EventFromLogic<Machine>>;
}
