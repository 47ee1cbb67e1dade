import type { AnyStateMachine, ContextFrom, EventFromLogic, SnapshotFrom } from "xstate";
import { type Fold, foldOf } from "./fold.ts";

/** A machine's state as plain JSON, which a snapshot or a row can hold. */
export type Plain<Machine extends AnyStateMachine> = Pick<SnapshotFrom<Machine>, "value"> & {
  context: ContextFrom<Machine>;
};

export function plainFoldOf<Machine extends AnyStateMachine>(
  machine: Machine,
): Fold<Plain<Machine>, EventFromLogic<Machine>> {
  const fold = foldOf(machine);
  const plain = ({ value, context }: Plain<Machine>): Plain<Machine> => ({ value, context }) as Plain<Machine>;
  return {
    initial: plain(fold.initial),
    evolve(state, event) {
      const before = machine.resolveState(state) as SnapshotFrom<Machine>;
      const after = fold.evolve(before, event);
      return after === before ? state : plain(after);
    },
  };
}
