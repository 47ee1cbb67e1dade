import { StintError } from "../../schemas/errors.ts";
import type { Timeline, TurnDetail } from "../../schemas/replay.ts";
import { type Keyframe, type Moment, momentAt } from "./moment.ts";
import { TimelineBuilder } from "./timeline.ts";
import { type Journals, startOf, walk } from "./walk.ts";

const TURNS_BETWEEN_KEYFRAMES = 100;
const BYTES_PER_TURN = 600;
const BYTES_PER_TOKEN = 4;

/** A chain that is folded once, and then only as far as it has grown. It calls no model and runs no tool. */
export class Replay {
  readonly #journals: Journals;
  readonly #builder = new TimelineBuilder();
  readonly #start: Keyframe;
  readonly #keyframes: Keyframe[] = [];
  #latest: Keyframe;

  constructor(journals: Journals, firstRunId: string) {
    this.#journals = journals;
    this.#latest = this.#start = { cursor: startOf(firstRunId) };
  }

  /** Folds until `throughTurn` is whole and the next turn has begun. Make one call at a time. */
  async timeline(throughTurn: number = Infinity): Promise<Timeline> {
    if (this.#latest.cursor.turn > throughTurn) return this.#builder.timeline;
    await walk(this.#journals, this.#latest.cursor, (move) => {
      const { event, before, after } = move;
      if (after.turn > before.turn && after.turn % TURNS_BETWEEN_KEYFRAMES === 0) this.#keyframes.push(this.#latest);
      const checkpoint = event.type === "files.checkpointed" ? event.data.checkpoint : this.#latest.checkpoint;
      this.#latest = { cursor: after, checkpoint };
      this.#builder.add(move);
      return after.turn > throughTurn ? "stop" : undefined;
    });
    return this.#builder.timeline;
  }

  /** Folds from the nearest keyframe, so that any turn of a long run is as quick to reach as an early one. */
  moment(turn: number): Promise<Moment> {
    const from = this.#keyframes.findLast(({ cursor }) => cursor.turn < turn) ?? this.#start;
    return momentAt(this.#journals, from, turn);
  }

  /** At most about this much memory is held. Keyframes share their messages where the context was not pruned. */
  get bytes(): number {
    const weights = [...this.#keyframes, this.#latest].map(({ cursor }) => cursor.state.conversation.weight);
    const tokens = weights.reduce((sum, weight) => sum + weight);
    return Math.ceil(tokens * BYTES_PER_TOKEN + (this.#latest.cursor.turn + 1) * BYTES_PER_TURN);
  }
}

export function detailOf({ turns }: Timeline, turn: number, moment: Moment): Omit<TurnDetail, "changes"> {
  const step = turns[turn - 1];
  if (!step) throw new StintError("notFound", "turn_not_found", `The run has no turn ${turn}. Turns count from 1.`);
  return { ...step, reply: moment.reply?.parts ?? [], results: moment.results };
}
