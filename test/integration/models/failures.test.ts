import { describe, expect, onTestFinished, test, vi } from "vitest";
import { StintError } from "../../../schemas/errors.ts";
import { startScriptedModel } from "../../support/scripted-model.ts";
import { clientFor, KEY, scripted, serve, user, WIRES } from "./support.ts";

describe.each(WIRES)("%s", (wire) => {
  test.each([
    [400, "fatal", "request_refused"],
    [401, "fatal", "bad_key"],
    [402, "fatal", "quota_spent"],
    [403, "fatal", "forbidden"],
    [408, "transient", "request_timeout"],
    [409, "transient", "conflict"],
    [413, "overflow", "context_overflow"],
    [429, "transient", "rate_limited"],
    [500, "transient", "server_error"],
    [529, "transient", "overloaded"],
  ])("HTTP %i is %s, in one line without the key, after one request", async (status, kind, code) => {
    const { failure, requests } = await scripted(wire, [{ status, message: `No luck\nwith ${KEY}\u001b[0m` }]);
    const failed = await failure();
    expect(failed).toMatchObject({ kind, code });
    expect(failed.message).toContain(`HTTP ${status}: No luck with [redacted] [0m`);
    expect(requests).toHaveLength(1);
  });

  test.each(["cut", "reset"] as const)("a stream that is %s gives nothing of the reply", async (fault) => {
    const { failure } = await scripted(wire, [
      { text: "Hello", calls: [{ name: "bash" }], fault, delayMs: 1 },
      { fault },
    ]);
    expect(await failure()).toMatchObject({ kind: "transient", code: "stream_cut" });
    expect(await failure()).toMatchObject({ kind: "transient", code: "stream_cut" });
  });

  test("an error inside a 200 is transient", async () => {
    const { failure } = await scripted(wire, [{ text: "Hel", fault: "overloaded" }, { fault: "overloaded" }]);
    const expected = {
      kind: "transient",
      message: expect.stringContaining(wire === "anthropic" ? "529: Overloaded" : "Overloaded"),
    };
    expect([await failure(), await failure()]).toMatchObject([expected, expected]);
  });

  test.each([
    [
      "no headers",
      { fault: "noHeaders" },
      { first_token_seconds: 0.1 },
      "unreachable",
      "0 characters.*first_token_seconds",
    ],
    ["only keep-alives", { fault: "keepAlive" }, { first_token_seconds: 0.1 }, expect.any(String), "0 characters"],
    ["a delta and silence", { text: "Hello", fault: "silence" }, {}, "transient", "5 characters.*stream_idle_seconds"],
    ["a delta and keep-alives", { text: "Hello", fault: "keepAlive" }, {}, "transient", "5 characters"],
  ] as const)("the idle limit fires on %s", async (_name, reply, settings, kind, said) => {
    const { failure } = await scripted(wire, [reply], { settings: { stream_idle_seconds: 0.1, ...settings } });
    const message = expect.stringMatching(`silent for 0.1 s after ${said}`);
    expect(await failure()).toEqual({ kind, code: "stream_idle", message });
  });

  test("a request over the window is an overflow", async () => {
    const server = await startScriptedModel(["Hi."], { windowTokens: 4000 });
    onTestFinished(() => server.close());
    const { failure } = await clientFor(wire, server.url);
    const { kind, windowTokens } = await failure([user("word ".repeat(4000))]);
    expect([kind, windowTokens]).toEqual(["overflow", wire === "responses" ? undefined : 4000]);
  });

  test("a redirect is not followed", async () => {
    const elsewhere = vi.fn();
    const location = await serve(elsewhere);
    const { failure } = await scripted(wire, [{ status: 307, headers: { location } }]);
    expect(await failure()).toMatchObject({
      kind: "fatal",
      code: "redirected",
      message: expect.stringContaining(location),
    });
    expect(elsewhere).not.toHaveBeenCalled();
  });
});

test("a local endpoint may take longer than the idle limit for its first token", async () => {
  const late = () => new Promise<string>((resolve) => setTimeout(resolve, 600, "Hi."));
  const { reply } = await scripted("anthropic", late, { settings: { stream_idle_seconds: 0.4 } });
  expect((await reply()).parts).toMatchObject([{ text: "Hi." }]);
});

test("a finished reply counts even if its connection stays open", async () => {
  const events = [
    { type: "message_start", message: { id: "m", usage: { input_tokens: 5 } } },
    { type: "message_delta", delta: { stop_reason: "end_turn" }, usage: { output_tokens: 1 } },
    { type: "message_stop" },
  ];
  const { reply } = await scripted("anthropic", [{ events, fault: "silence" }]);
  expect((await reply()).usage).toMatchObject({ inputTokens: 5 });
});

const openaiError = (message: string, fields = {}) => ({
  error: { message, type: "invalid_request_error", ...fields },
});

test.each([
  [
    "Anthropic, with the reply",
    400,
    openaiError("input length and `max_tokens` exceed context limit: 190000 + 25000 > 200000"),
    200_000,
  ],
  [
    "OpenAI",
    400,
    openaiError("Input tokens exceed the configured limit of 272000 tokens.", { code: "context_length_exceeded" }),
    272_000,
  ],
  [
    "OpenAI's rate limit",
    429,
    openaiError("Request too large for gpt-4o on tokens per min (TPM): Limit 30000"),
    undefined,
  ],
  [
    "vLLM",
    400,
    { object: "error", message: "This model's maximum context length is 8192 tokens. However...", code: 400 },
    8192,
  ],
  [
    "vLLM's engine",
    400,
    openaiError("The decoder prompt (length 9000) is longer than the maximum model length of 8192."),
    8192,
  ],
  ["llama.cpp", 400, openaiError("try increasing it", { type: "exceed_context_size_error", n_ctx: 4096 }), 4096],
  ["llama.cpp in mid-reply", 500, openaiError("Context size has been exceeded.", { type: "server_error" }), undefined],
  ["Ollama", 400, { error: "the input length exceeds the context length" }, undefined],
  ["OpenRouter", 400, openaiError("This endpoint's maximum context length is 131072 tokens.", { code: 400 }), 131_072],
  [
    "OpenRouter's provider",
    400,
    openaiError("Provider returned error", { metadata: { raw: "prompt is too long: 9 tokens > 8000 maximum" } }),
    8000,
  ],
  [
    "Gemini",
    400,
    [openaiError("The input token count (1196265) exceeds the maximum number of tokens allowed (1048575).")],
    1_048_575,
  ],
  ["an error under a 200", 200, openaiError("This model's maximum context length is 8192 tokens."), 8192],
])("an overflow is recognised from %s", async (_name, status, body, windowTokens) => {
  const failed = await (await scripted("chat", [{ status, body }])).failure();
  expect([failed.kind, failed.windowTokens]).toEqual(["overflow", windowTokens]);
});

test.each([
  [
    429,
    openaiError("You exceeded your current quota", { code: "insufficient_quota" }),
    "fatal",
    "quota_spent",
    /Add credit/,
  ],
  [
    400,
    openaiError("Your credit balance is too low to access the Anthropic API."),
    "fatal",
    "quota_spent",
    /Add credit/,
  ],
  [
    429,
    {
      error: { type: "rate_limit_error", message: "No more.", details: { error_code: "enforced_spend_limit_reached" } },
    },
    "fatal",
    "quota_spent",
    /raise its limit/,
  ],
  [404, openaiError("model: claude-nope", { type: "not_found_error" }), "fatal", "model_not_found", /Check the name/],
  [404, { error: "model 'qwen3' not found" }, "fatal", "model_not_found", /openai\/qwen3/],
  [400, openaiError("qwen3 is not a valid model ID"), "fatal", "model_not_found", /Check the name/],
  [404, "404 page not found", "fatal", "endpoint_not_found", /OPENAI_BASE_URL/],
  [401, "", "fatal", "bad_key", /Correct OPENAI_API_KEY in your environment/],
  [502, `<html>${"x".repeat(1e6)}`, "transient", "server_error", /\(HTTP 502\)$/],
  [200, "<html>Welcome</html>", "unreachable", "not_a_stream", /OPENAI_BASE_URL/],
  [200, "", "transient", "stream_cut", /after 0 characters/],
])("case %#: HTTP %i is told by its body", async (status, body, kind, code, message) => {
  const { failure } = await scripted("chat", [{ status, body }]);
  expect(await failure()).toEqual({ kind, code, message: expect.stringMatching(message) });
});

const ending = (finish_reason: string) => ({ choices: [{ delta: { content: "Half" }, finish_reason }] });

test.each([
  [{ error: "llama runner process has terminated" }, "server_error"],
  [{ ...ending("error"), error: { code: 429, message: "Slow down" } }, "rate_limited"],
  [openaiError("Pay up", { code: "insufficient_quota" }), "quota_spent"],
  [openaiError("Pay up", { code: "credit_balance_exhausted" }), "quota_spent"],
  [openaiError("Pay up", { code: "project_spend_limit_exceeded" }), "quota_spent"],
  [ending("abort"), "stream_cut"],
  [ending("content_filter"), "refused"],
  [{ choices: [{ delta: { content: 5 } }] }, "stream_cut"],
])("the event %j fails as %s", async (event, code) => {
  const { failure } = await scripted("chat", [{ events: [event] }]);
  expect(await failure()).toMatchObject({ code });
});

test.each([
  [{ "retry-after": "7" }, 7000],
  [{ "retry-after": "86400" }, 86_400_000],
  [{ "retry-after": "1", "retry-after-ms": "250" }, 250],
  [{ "retry-after": "Sun, 06 Nov 1994 08:49:37 GMT" }, 0],
  [{ "retry-after": new Date(Date.now() + 36_000_000).toUTCString() }, expect.closeTo(36_000_000, -6)],
  [{ "retry-after": "soon 1" }, undefined],
  [{ "retry-after": "-5" }, undefined],
  [{}, undefined],
])("Retry-After, case %#", async (headers, retryAfterMs) => {
  const { failure } = await scripted("anthropic", [{ status: 429, headers }]);
  expect((await failure()).retryAfterMs).toEqual(retryAfterMs);
});

test("a server that hangs up unasked is unreachable", async () => {
  const url = await serve((request) => request.socket.destroy());
  const message = expect.stringMatching(`Cannot reach ${url}/v1.*OPENAI_BASE_URL`);
  expect(await (await clientFor("chat", url)).failure()).toEqual({ kind: "unreachable", code: "no_response", message });
});

test("a reply without end is dropped, and its connection closed", async () => {
  const event = `data: ${JSON.stringify({ choices: [{ delta: { content: "a".repeat(100_000) } }] })}\n\n`;
  const closed = vi.fn();
  const url = await serve((_request, response) => {
    response.on("drain", () => response.write(event)).on("close", closed);
    response.write(event);
  });
  expect(await (await clientFor("chat", url)).failure()).toMatchObject({ kind: "fatal", code: "reply_too_large" });
  await vi.waitFor(() => expect(closed).toHaveBeenCalled(), 10_000);
});

test.each([
  [new StintError("forbidden", "oauth_refused", "Sign in again."), "fatal"],
  [new StintError("unavailable", "oauth_unavailable", "Try later."), "transient"],
  [new Error("timeout"), "transient"],
])("a key that cannot be had (%s) is a %s failure", async (error, kind) => {
  const { failure } = await scripted("chat", ["Hi."], { credential: { secret: () => Promise.reject(error) } });
  expect(await failure()).toMatchObject({ kind, message: expect.stringContaining(error.message) });
});
