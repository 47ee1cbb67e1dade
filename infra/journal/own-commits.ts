import { LRUCache } from "lru-cache";
import { endOfTick } from "../async/end-of-tick.ts";
import type { Commit } from "./commit.ts";

const KEPT_BYTES = 4 * 1024 * 1024;

/** The commits that this process has lately had acknowledged in one partition, which it need not read back. */
export class OwnCommits {
  readonly #bySeq = new LRUCache<number, Commit>({ maxSize: KEPT_BYTES });
  readonly #listeners = new Set<() => void>();
  #lastSeq = 0;

  add(commit: Commit, bytes: number): void {
    this.#bySeq.set(commit.seq, commit, { size: bytes });
    this.#lastSeq = commit.seq;
    for (const listener of this.#listeners) listener();
  }

  at(seq: number): Commit | undefined {
    return this.#bySeq.peek(seq);
  }

  /** The commits that follow `afterSeq` without a gap. Waits a little for the first burst, unless another process wrote it. */
  async after(afterSeq: number, maxCount: number, waitMs: number): Promise<Commit[]> {
    if (this.#lastSeq <= afterSeq) await this.#added(waitMs).then(endOfTick);
    const commits: Commit[] = [];
    for (let next = this.at(afterSeq + 1); next && commits.length < maxCount; next = this.at(next.seq + 1)) {
      commits.push(next);
    }
    return commits;
  }

  #added(waitMs: number): Promise<void> {
    return new Promise((resolve) => {
      const listener = (): void => {
        clearTimeout(timer);
        this.#listeners.delete(listener);
        resolve();
      };
      const timer = setTimeout(listener, waitMs);
      this.#listeners.add(listener);
    });
  }
}
