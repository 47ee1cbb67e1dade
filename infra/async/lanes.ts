/** Runs the tasks of one key in order, and those of different keys at once. */
export class Lanes {
  readonly #last = new Map<string, Promise<unknown>>();

  isBusy(key: string): boolean {
    return this.#last.has(key);
  }

  run<Result>(key: string, task: () => Promise<Result>): Promise<Result> {
    const result = this.#last.get(key)?.then(task, task) ?? task();
    const leave = (): void => {
      if (this.#last.get(key) === result) this.#last.delete(key);
    };
    this.#last.set(key, result);
    result.then(leave, leave);
    return result;
  }
}
