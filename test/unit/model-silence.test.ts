import { expect, onTestFinished, test, vi } from "vitest";
import { IdleLimit, silenceLimits } from "../../infra/models/idle-limit.ts";
import { RunSettings } from "../../schemas/settings/agent.ts";

const settings = RunSettings.parse({ model: "openai/qwen3" });

test.each([
  ["http://localhost:11434/v1", 600],
  ["http://[::1]:8080", 600],
  ["http://192.168.1.20:8000/v1", 600],
  ["http://gpu-box:8000/v1", 600],
  ["http://host.docker.internal:11434/v1", 600],
  ["https://models.example.com/v1", 120],
  ["https://localhost.example.com/v1", 120],
  ["https://[2001:db8::1]/v1", 120],
])("%s gets %i s for its first token", (url, seconds) => {
  expect(silenceLimits(settings, url)).toEqual({ first_token_seconds: seconds, stream_idle_seconds: 120 });
});

test("a slow stream that keeps coming never expires", () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const idle = new IdleLimit({ first_token_seconds: 600, stream_idle_seconds: 120 }, () => {});
  vi.advanceTimersByTime(599_000);
  for (let chars = 1; chars < 10; chars++) {
    idle.noteProgress(chars);
    vi.advanceTimersByTime(119_000);
  }
  expect(idle.expired).toBe(false);
  vi.advanceTimersByTime(1000);
  expect(idle).toMatchObject({ expired: true, seconds: 120 });
});
