import type { Dated } from "../../schemas/events/catalogue.ts";

/**
 * Makes decisions one after another, each on the state that those before it leave. They share one commit, and so
 * must not depend on its time.
 */
export function decideInTurn<State, Event>(
  evolve: (state: State, event: Dated<Event>) => State,
): (state: State, ...decisions: ((state: State) => Event[])[]) => Event[] {
  return (first, ...decisions) => {
    let state = first;
    return decisions.flatMap((decide) => {
      const events = decide(state);
      state = events.reduce((before, event) => evolve(before, { at: "", ...event }), state);
      return events;
    });
  };
}
