import type { AwakeClock } from "../../infra/async/awake-clock.ts";
import { requestIn, type RunContext } from "../../machines/run/context.ts";
import { timeLeftMs } from "../../machines/run/limits.ts";
import type { NewRunEvent, RunData } from "../../schemas/events/run.ts";

export interface Watched {
  readonly context: RunContext;
  readonly log: { failure: Error | undefined };
  record(...events: NewRunEvent[]): void;
  interrupt(): void;
}

/** Times a run's steps, and interrupts one that passes the time limit or stays silent. */
export class Watchdog {
  readonly #clock: Pick<AwakeClock, "nowMs">;
  readonly #run: Watched;
  #lapStartMs: number;
  /** Undefined between steps: waiting for NATS, or in a back-off, is not silence. */
  #heardAtMs: number | undefined;
  #excuses = 0;
  #isStalled = false;

  constructor(clock: Pick<AwakeClock, "nowMs">, run: Watched) {
    this.#clock = clock;
    this.#run = run;
    this.#lapStartMs = clock.nowMs();
  }

  /** The whole milliseconds since the last lap. Fractions carry over, so that quick steps still add up. */
  lapMs(): number {
    const lapMs = Math.floor(this.#clock.nowMs() - this.#lapStartMs);
    this.#lapStartMs += lapMs;
    return lapMs;
  }

  async watch<Result>(step: () => Promise<Result>): Promise<Result> {
    this.#heardAtMs = this.#clock.nowMs();
    try {
      return await step();
    } finally {
      this.heard();
      this.#heardAtMs = undefined;
    }
  }

  heard(): void {
    if (this.#heardAtMs === undefined) return;
    const nowMs = this.#clock.nowMs();
    if (this.#isStalled) this.#notice("over", nowMs - this.#heardAtMs);
    this.#heardAtMs = nowMs;
  }

  /** For a step that is inside a time-out of its own. Lasts until the returned function is called. */
  excuse(): () => void {
    this.#excuses++;
    return () => {
      this.#excuses--;
      this.heard();
    };
  }

  check(): void {
    if (this.#heardAtMs === undefined) return;
    const { context } = this.#run;
    const nowMs = this.#clock.nowMs();
    if (nowMs - this.#lapStartMs >= Math.ceil(timeLeftMs(context))) return this.#run.interrupt();
    if (this.#excuses > 0 || context.failure) return;

    const silentMs = nowMs - this.#heardAtMs;
    const limitMs = requestIn(context).settings.silence_minutes * 60_000;
    if (silentMs >= limitMs) {
      this.#notice("expired", silentMs);
      this.#run.interrupt();
    } else if (silentMs >= limitMs / 2 && !this.#isStalled) {
      this.#notice("stalled", silentMs);
    }
  }

  #notice(stage: RunData<"silence.noticed">["stage"], silentMs: number): void {
    this.#isStalled = stage === "stalled";
    if (!this.#run.log.failure)
      this.#run.record({ type: "silence.noticed", data: { stage, silentMs: Math.round(silentMs) } });
  }
}
