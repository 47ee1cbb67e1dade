import { expect, test } from "vitest";
import { createModel } from "../../infra/models/model.ts";
import { hasPrice } from "../../infra/models/price.ts";
import { RunSettings } from "../../schemas/settings/agent.ts";

const LOCAL = "http://127.0.0.1:11434/v1";
const usage = {
  inputTokens: 100_000,
  outputTokens: 10_000,
  cacheReadTokens: 50_000,
  cacheWriteTokens: 20_000,
  estimated: false,
};

// Making a model and pricing its usage reach no endpoint.
test.each([
  ["anthropic/claude-sonnet-4-5", undefined, undefined, 9 + 1.5 + 7.5 + 15],
  ["anthropic/claude-sonnet-4-5-20250929", LOCAL, undefined, 33],
  ["openai/gpt-4o", undefined, undefined, 12.5 + 6.25 + 10],
  ["openai/anthropic/claude-sonnet-4.5", "https://openrouter.ai/api/v1", undefined, 33],
  ["openai/qwen3", LOCAL, { input: 3, output: 15 }, 30 + 15],
  ["openai/qwen3", LOCAL, { input: 0, output: 0 }, 0],
  ["anthropic/claude-sonnet-4-5", undefined, { input: 1, output: 1, cache_read: 0, cache_write: 2 }, 3 + 4 + 1],
  ["openai/qwen3", LOCAL, undefined, null],
  ["openai/gpt-oss-20b", LOCAL, undefined, null],
  ["openai/claude-sonnet-4-5", LOCAL, undefined, null],
  ["anthropic/claude-opus-4-5-distill-qwen", LOCAL, undefined, null],
  ["openai/whisper-1", undefined, undefined, null],
])("%s at %s with the price %j costs %s cents", async (name, baseUrl, price, cents) => {
  const settings = RunSettings.parse({ model: name, price });
  const credential = { source: "caller", type: "apiKey", baseUrl, secret: async () => undefined } as const;
  const model = await createModel({ settings, credential, readBlob: async () => new Uint8Array() });
  expect(model.costCents(usage)).toEqual(cents === null ? null : expect.closeTo(cents));
  expect(hasPrice(settings, credential)).toBe(cents !== null);
  if (cents === null) expect(hasPrice(settings)).toBe(false);
});
