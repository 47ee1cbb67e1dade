import { Lanes } from "./lanes.ts";

/** Lets callers share a read of one key that has not begun. One that has might miss what they have just written. */
export class SharedReads<Result> {
  readonly #lanes: Lanes;
  readonly #waiting = new Map<string, Promise<Result>>();

  constructor(lanes: Lanes = new Lanes()) {
    this.#lanes = lanes;
  }

  of(key: string, read: () => Promise<Result>): Promise<Result> {
    const waiting = this.#waiting.get(key);
    if (waiting) return waiting;
    const mustWait = this.#lanes.isBusy(key);
    const result = this.#lanes.run(key, () => {
      this.#waiting.delete(key);
      return read();
    });
    if (mustWait) this.#waiting.set(key, result);
    return result;
  }
}
