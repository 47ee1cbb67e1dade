import {
  type ActionFunction,
  type AnyActorScope,
  type AnyStateMachine,
  assign,
  createActor,
  type EventFromLogic,
  type EventObject,
  initialTransition,
  type MachineContext,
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

type Assignment<Context extends MachineContext, Event extends EventObject> = ActionFunction<
  Context,
  Event,
  Event,
  undefined,
  never,
  never,
  never,
  never,
  never
>;

/** XState's `assign` copies a context key by key, which for a large one costs as much as all the rest of a transition. */
export function assignQuickly<Context extends MachineContext, Event extends EventObject>(
  changesFor: (context: Context, event: Event) => Partial<Context>,
): Assignment<Context, Event> {
  const action = assign<Context, Event, undefined, Event, never>(({ context, event }) => changesFor(context, event));
  const resolve = (_scope: unknown, snapshot: { context: Context }, { event }: { event: Event }): unknown[] => [
    { ...snapshot, context: { ...snapshot.context, ...changesFor(snapshot.context, event) } },
  ];
  return Object.assign(action, { resolve });
}
