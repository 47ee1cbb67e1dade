import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { setAwakeTimeout } from "../../infra/async/awake-clock.ts";
import { SleepLog } from "../../infra/async/sleep-log.ts";

beforeEach(() => void vi.useFakeTimers({ now: 0 }));
afterEach(() => {
  vi.restoreAllMocks();
  vi.useRealTimers();
});

test("only sleep after the given time is counted, even before the log's own timer has run", () => {
  const sleeps = new SleepLog();
  vi.advanceTimersByTime(60_000);
  expect(sleeps.sleptSince(0)).toBe(0);

  vi.setSystemTime(160_000);
  expect([0, 130_000, 160_000].map((sinceMs) => sleeps.sleptSince(sinceMs))).toEqual([100_000, 30_000, 0]);
});

test("a time-out waits out its awake time, on a system whose steady clock runs during sleep", () => {
  let sleptMs = 0;
  vi.spyOn(performance, "now").mockImplementation(() => Date.now() + sleptMs);
  const onDue = vi.fn();
  setAwakeTimeout(onDue, 10_000);
  vi.advanceTimersByTime(3000);
  sleptMs = 3_600_000;
  vi.advanceTimersByTime(6900);
  expect(onDue).not.toHaveBeenCalled();

  vi.advanceTimersByTime(1100);
  expect(onDue).toHaveBeenCalledOnce();
});
