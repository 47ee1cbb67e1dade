import { onTestFinished, vi } from "vitest";
import { AwakeClock } from "../../infra/async/awake-clock.ts";

/** For the rest of the test, time-outs and the watchdog see time pass that many times as fast. */
export function hurryAwakeClocks(factor: number): void {
  // oxlint-disable-next-line typescript/unbound-method -- It is called on each clock.
  const { nowMs } = AwakeClock.prototype;
  const hurried = vi.spyOn(AwakeClock.prototype, "nowMs").mockImplementation(function (this: AwakeClock) {
    return nowMs.call(this) * factor;
  });
  onTestFinished(() => hurried.mockRestore());
}
