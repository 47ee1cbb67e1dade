import type { ModelRequest } from "../../schemas/conversation.ts";
import { StintError } from "../../schemas/errors.ts";
import type { RunData } from "../../schemas/events/run.ts";
import type { RunRequest } from "../../schemas/run.ts";
import type { Checkpoint } from "../../schemas/worktree.ts";
import { requestIn } from "../run/context.ts";
import { turnRequest } from "../run/next-step.ts";
import type { RunState } from "../run/state.ts";
import { type Cursor, isAttempt, type Journals, walk } from "./walk.ts";

/** Where a search for a turn starts: before that turn, with the last checkpoint up to there. */
export interface Keyframe {
  cursor: Cursor;
  checkpoint?: Checkpoint;
}

/** One turn in full. Turn 0 is the start, before any model call. */
export interface Moment {
  /** The state in which the model was last called for this turn. */
  asked?: RunState;
  reply?: RunData<"model.replied">;
  results: RunData<"tool.completed">[];
  /** The state once the turn's calls had their results. */
  after: RunState;
  filesBefore?: Checkpoint;
  /** Absent where the files may have changed and no checkpoint followed. */
  filesAfter?: Checkpoint;
}

const OF_THE_TURN = new Set(["tool.started", "tool.completed", "files.checkpointed"]);
const OF_THE_START = new Set(["run.started", "context.forked", "files.checkpointed"]);

export async function momentAt(journals: Journals, from: Keyframe, turn: number): Promise<Moment> {
  let { checkpoint } = from;
  let moment: Moment | undefined;
  const last = await walk(journals, from.cursor, ({ event, before, after }) => {
    if (after.turn > turn || (moment && event.type === "run.restarted")) return "stop";
    if (event.type === "files.checkpointed") checkpoint = event.data.checkpoint;
    if (after.turn < turn) return undefined;
    if (isAttempt(event)) {
      const reply = event.type === "model.replied" ? event.data : undefined;
      moment = { asked: before.state, reply, results: [], after: after.state, filesBefore: checkpoint };
    } else if ((turn === 0 ? OF_THE_START : OF_THE_TURN).has(event.type)) {
      moment ??= { results: [], after: after.state };
      moment.after = after.state;
      if (event.type === "tool.completed") moment.results.push(event.data);
    }
    return undefined;
  });
  if (!moment) throw noSuchTurn(turn, last.turn);
  const { needsCheckpoint, openCalls } = moment.after.run.context;
  return { ...moment, filesAfter: needsCheckpoint || openCalls.length > 0 ? undefined : checkpoint };
}

function noSuchTurn(turn: number, turns: number): StintError {
  const remedy = turns > 0 ? `Choose one from 1 to ${turns}.` : "It has not called its model.";
  return new StintError("notFound", "turn_not_found", `The run has no turn ${turn}. ${remedy}`);
}

export function requestAt({ asked, after }: Moment): ModelRequest {
  checkHarness(requestIn(after.run.context), "its requests cannot be replayed");
  if (!asked) throw new StintError("notFound", "turn_not_found", "Turn 0 has no request. Turns count from 1.");
  return turnRequest(asked);
}

export function checkHarness({ runId, adapter }: RunRequest, consequence: string): void {
  if (adapter === "harness") return;
  const message = `${runId} ran on ${adapter}, which keeps its own conversation, so ${consequence}. See its steps with: stint replay ${runId}`;
  throw new StintError("invalid", "replay_unavailable", message);
}
