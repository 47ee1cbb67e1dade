import type { RunEvent } from "../../schemas/events/run.ts";
import { type RunState, runStateEntity } from "../run/state.ts";

export interface RunCommit {
  seq: number;
  events: readonly RunEvent[];
}

/** Gives a run's commits after a sequence, from the store or from an export. */
export type Journals = (runId: string, afterSeq: number) => AsyncIterable<RunCommit> | Iterable<RunCommit>;

/** A place in a chain's journals, with the state there. A walk can go on from any. */
export interface Cursor {
  readonly runId: string;
  readonly afterSeq: number;
  /** How many events after that commit are folded already. */
  readonly folded: number;
  readonly state: RunState;
  /** The latest turn, counted from 1 across the chain. A turn starts with the first attempt at its model call. */
  readonly turn: number;
  readonly awaitsReply: boolean;
}

/** One event that the run's machine accepted. */
export interface Move {
  event: RunEvent;
  before: Cursor;
  after: Cursor;
}

export function startOf(runId: string, turn = 0): Cursor {
  return { runId, afterSeq: 0, folded: 0, state: runStateEntity.initial, turn, awaitsReply: false };
}

/** True for the outcome of a turn's model call. Calls for a summary belong to no turn. */
export function isAttempt(event: RunEvent): event is Extract<RunEvent, { type: "model.replied" | "model.failed" }> {
  return event.type === "model.replied" || (event.type === "model.failed" && event.data.requestDigest !== undefined);
}

/**
 * Folds a run and its continuations as their workers did, until the journals end or `visit` returns "stop".
 * Gives the place after the last event that was visited.
 */
export async function walk(journals: Journals, from: Cursor, visit: (move: Move) => "stop" | void): Promise<Cursor> {
  const { childRunId } = from.state.run.context;
  // All that is left for a restarted run is to repeat its continuation's result.
  if (childRunId) return walk(journals, startOf(childRunId, from.turn), visit);

  let cursor = from;
  let { afterSeq, folded: toSkip } = from;
  for await (const { seq, events } of journals(from.runId, afterSeq)) {
    for (const [index, event] of events.entries()) {
      if (index < toSkip) continue;
      const before = cursor;
      const state = runStateEntity.evolve(before.state, event);
      if (state === before.state) continue;
      const attempted = isAttempt(event);
      cursor = {
        runId: from.runId,
        afterSeq,
        folded: index + 1,
        state,
        turn: attempted && !before.awaitsReply ? before.turn + 1 : before.turn,
        awaitsReply: attempted ? event.type === "model.failed" : before.awaitsReply,
      };
      if (visit({ event, before, after: cursor }) === "stop") return cursor;
      if (event.type === "run.restarted") return walk(journals, cursor, visit);
    }
    [afterSeq, toSkip] = [seq, 0];
  }
  return cursor;
}
