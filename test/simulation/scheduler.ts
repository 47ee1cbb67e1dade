import { setImmediate } from "node:timers/promises";
import { vi } from "vitest";
import type { Random } from "../chaos/random.ts";

/** A simulated process. All that it waits for comes through the scheduler, so it can be cut off at any point. */
export class Host {
  readonly name: string;
  isDead = false;
  /** The step at which it thaws. */
  frozenUntil = 0;

  constructor(name: string) {
    this.name = name;
  }
}

export type Move = () => void;

/** Lets one thing happen at a time, in an order that follows from the seed alone. */
export class Scheduler {
  steps = 0;
  readonly random: Random;
  readonly #waiting = new Set<{ host: Host; wake: () => void }>();

  constructor(random: Random) {
    this.random = random;
  }

  /** Resolves when the scheduler says so, and never if the host dies first. */
  turn(host: Host): Promise<void> {
    return new Promise((wake) => this.#waiting.add({ host, wake }));
  }

  /** A request to a server. The host may die before it arrives, or after it took effect and before the answer. */
  async request<Result>(host: Host, effect: () => Result): Promise<Result> {
    await this.turn(host);
    const result = effect();
    await this.turn(host);
    return result;
  }

  isResponsive(host: Host) {
    return !host.isDead && host.frozenUntil <= this.steps;
  }

  /** Makes one move: a waiting host goes on, or one of `others` happens. False if none is possible. */
  async step(others: () => Move[]): Promise<boolean> {
    // An owner's log starts to write on the next turn of the event loop.
    await setImmediate();
    await setImmediate();
    const wakings = [...this.#waiting].filter(({ host }) => this.isResponsive(host));
    const moves = [...wakings.map((each) => () => (this.#waiting.delete(each), each.wake())), ...others()];
    this.steps++;
    vi.advanceTimersByTime(1);
    if (moves.length === 0) return false;
    this.random.pick(moves)();
    return true;
  }
}
