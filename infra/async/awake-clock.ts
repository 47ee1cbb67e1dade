const MAX_GAP_MS = 5000;

/** Counts only the time that this process was awake. It must be read every second or so: a longer gap is sleep. */
export class AwakeClock {
  #readAt = performance.now();
  #awakeMs = 0;

  nowMs(): number {
    const now = performance.now();
    if (now - this.#readAt <= MAX_GAP_MS) this.#awakeMs += now - this.#readAt;
    this.#readAt = now;
    return this.#awakeMs;
  }
}
