export const MAX_GAP_MS = 5000;
export const READ_EVERY_MS = 1000;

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

/** Like `setTimeout`, whose clock runs on during sleep on some systems. Returns the function that cancels it. */
export function setAwakeTimeout(onDue: () => void, ms: number): () => void {
  const clock = new AwakeClock();
  let timer = setTimeout(check, Math.min(ms, READ_EVERY_MS));
  function check(): void {
    const leftMs = ms - clock.nowMs();
    if (leftMs <= 0) onDue();
    else timer = setTimeout(check, Math.min(leftMs, READ_EVERY_MS));
  }
  return () => clearTimeout(timer);
}
