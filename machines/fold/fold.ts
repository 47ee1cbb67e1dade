import {
  type AnyActorScope,
  type AnyStateMachine,
  createActor,
  type EventFromLogic,
  initialTransition,
  type SnapshotFrom,
} from "xstate";

export interface Fold<State, Event> {
  initial: State;
  /** Pure. Gives back the very same state for an event that it ignores. */
  evolve: (state: State, event: Event) => State;
}

/**
 * A machine as a fold that runs no actions. XState's own `transition()` does the same, but builds a new actor
 * on each call, which costs several times as much as the transition.
 */
export function foldOf<Machine extends AnyStateMachine>(
  machine: Machine,
): Fold<SnapshotFrom<Machine>, EventFromLogic<Machine>> {
  const self = createActor<AnyStateMachine>(machine);
  const ignore = (): void => {};
  const inertScope: AnyActorScope = {
    self,
    system: self.system,
    id: "",
    sessionId: "",
    logger: ignore,
    defer: ignore,
    emit: ignore,
    stopChild: ignore,
    actionExecutor: ignore,
  };
  return {
    initial: initialTransition<AnyStateMachine>(machine)[0] as SnapshotFrom<Machine>,
    evolve: (state, event) => machine.transition(state, event, inertScope) as SnapshotFrom<Machine>,
  };
}
