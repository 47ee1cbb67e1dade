import { getEventListeners } from "node:events";
import { describe, expect, test, vi } from "vitest";
import { scripted, user, resultsFor, WIRES } from "./support.ts";

describe.each(WIRES)("%s", (wire) => {
  test("streams thinking, text and parallel calls, and reports usage once", async () => {
    const usage = { inputTokens: 1000, outputTokens: 50, cacheReadTokens: 700, cacheWriteTokens: 200 };
    const calls = [
      { id: "one", name: "bash", input: { command: "ls" } },
      { id: "two", name: "bash", input: { command: "pwd" } },
    ];
    const { reply, deltas } = await scripted(wire, [
      { thinking: "Hm 🤔.", text: "On it.", calls, usage, chunkChars: 1 },
    ]);

    expect(await reply()).toMatchObject({
      parts: [{ type: "thinking", text: "Hm 🤔." }, { type: "text", text: "On it." }, ...calls],
      usage: { ...usage, estimated: false },
      truncated: false,
    });
    const streamed = (kind: string) => deltas.flatMap(([of, text]) => (of === kind ? text : []));
    expect(streamed("thinking")).toEqual(["H", "m", " ", "🤔", "."]);
    expect(streamed("text").join("")).toBe("On it.");
    expect(streamed("toolCall").join("")).toBe('{"command":"ls"}{"command":"pwd"}');
  });

  test("unreported usage is undefined, not zero", async () => {
    const { reply } = await scripted(wire, [{ text: "Hi.", usage: null }]);
    expect((await reply()).usage).toBeUndefined();
  });

  test.each([
    ["broken JSON", '{"command": ls}', /not usable JSON/],
    ["a list", "[1]", /must be a JSON object/],
    ["null", "null", /must be a JSON object/],
    ["absurd nesting", `{"a":${"[".repeat(100_000)}${"]".repeat(100_000)}}`, /nested more than 64/],
  ])("%s as arguments gives a malformed call, and the next request is valid", async (_name, rawArguments, reason) => {
    const { reply, said } = await scripted(wire, [{ calls: [{ name: "bash", rawArguments }] }, "Sorry."]);
    const { parts } = await reply();
    expect(parts).toMatchObject([{ name: "bash", malformed: expect.stringMatching(reason) }]);
    expect(parts[0]).toHaveProperty("input", {});
    await reply([user("Go."), said(parts), ...resultsFor(parts)]);
  });

  test.each(['{"command": "rm -rf /tmp/bu', ""])(
    "arguments cut at the output limit to %j are malformed",
    async (rawArguments) => {
      const calls = [
        { name: "bash", input: { command: "ls" } },
        { name: "bash", rawArguments },
      ];
      const { reply } = await scripted(wire, [{ calls, truncated: true }]);
      const { parts, truncated } = await reply();
      expect(truncated).toBe(true);
      expect(parts[0]).not.toHaveProperty("malformed");
      expect(parts[1]).toHaveProperty("malformed", expect.stringContaining("cut off"));
    },
  );

  test("a call with no arguments at all is a call with none", async () => {
    const { reply } = await scripted(wire, [{ calls: [{ id: "a", name: "bash", rawArguments: "" }] }]);
    const [call] = (await reply()).parts;
    expect(call).toHaveProperty("input", {});
    expect(call).not.toHaveProperty("malformed");
  });

  test("thinking that was cut at the output limit is left out", async () => {
    const { reply } = await scripted(wire, [{ thinking: "Let me", truncated: true }]);
    expect(await reply()).toMatchObject({ parts: [], truncated: true });
  });

  test("repeated and unportable call ids are replaced", async () => {
    const calls = ["call_0", "call_0", "functions.bash:1"].map((id) => ({ id, name: "bash" }));
    const { reply, said } = await scripted(wire, [{ calls }]);
    const first = (await reply()).parts;
    const history = [user("Go."), said(first), ...resultsFor(first)];
    const second = (await reply(history)).parts;
    await reply([...history, said(second), ...resultsFor(second)]);
    expect(new Set(resultsFor([...first, ...second]).map(({ callId }) => callId)).size).toBe(6);
  });

  test("a tool whose name no provider takes is still called by that name", async () => {
    const tools = [{ name: "files/read.text", description: "", inputSchema: { type: "object" } }];
    const { reply } = await scripted(wire, (request) => ({ calls: [{ name: request.tools[0]! }] }));
    expect((await reply(undefined, { tools })).parts).toMatchObject([{ name: "files/read.text" }]);
  });

  test("an abort rejects with its reason, in mid-stream too", async () => {
    const { call, deltas } = await scripted(wire, [{ text: "Hi", fault: "silence" }]);
    const stop = new AbortController();
    const outcome = call(undefined, {}, stop.signal);
    await vi.waitUntil(() => deltas.length > 0, { timeout: 10_000, interval: 5 });
    stop.abort(new Error("stopped"));
    await expect(outcome).rejects.toThrow("stopped");
    await expect(call(undefined, {}, stop.signal)).rejects.toThrow("stopped");
  });
});

test("an abort does not wait for a key that is slow to come", async () => {
  const { call } = await scripted("chat", ["Hi."], { credential: { secret: () => new Promise(() => {}) } });
  await expect(call(undefined, {}, AbortSignal.timeout(5))).rejects.toThrow(/timeout/);
});

test("a run's signal gathers no listeners", async () => {
  const { reply } = await scripted("anthropic", ["Hi."]);
  const { signal } = new AbortController();
  await reply(undefined, {}, signal);
  expect(getEventListeners(signal, "abort")).toEqual([]);
});

const chunk = (delta: object, finish_reason?: string) => ({ choices: [{ delta, finish_reason }] });

test.each([{ choices: [] }, { choices: null }, {}])("usage is read from a last chunk with %j", async (rest) => {
  const last = { ...rest, usage: { prompt_tokens: 9, completion_tokens: 2 } };
  const { reply } = await scripted("chat", [{ events: [chunk({ content: "Hi." }, "stop"), last] }]);
  expect((await reply()).usage).toMatchObject({ inputTokens: 9, outputTokens: 2 });
});

test("a last chunk without choices neither hides how a reply ended nor ends one", async () => {
  const last = { usage: { prompt_tokens: 9, completion_tokens: 2 } };
  const endings = ["length", "content_filter", undefined];
  const { reply, failure } = await scripted(
    "chat",
    endings.map((reason) => ({ events: [chunk({ content: "Hi." }, reason), last] })),
  );
  expect(await reply()).toMatchObject({ truncated: true });
  expect(await failure()).toMatchObject({ code: "refused" });
  expect(await failure()).toMatchObject({ code: "stream_cut" });
});

test("an unknown event and redacted thinking do not disturb an Anthropic reply", async () => {
  const events = [
    { type: "message_start", message: { id: "m", usage: { input_tokens: 5 } } },
    { type: "something_new" },
    { type: "content_block_start", index: 0, content_block: { type: "redacted_thinking", data: "opaque" } },
    { type: "content_block_stop", index: 0 },
    {
      type: "content_block_start",
      index: 1,
      content_block: { type: "tool_use", id: "a", name: "bash", input: { x: 1 } },
    },
    { type: "content_block_stop", index: 1 },
    { type: "message_delta", delta: { stop_reason: "tool_use" }, usage: { output_tokens: 3 } },
    { type: "message_stop" },
  ];
  const { reply, said, requests } = await scripted("anthropic", [{ events }, "Done."]);
  const { parts } = await reply();
  await reply([user("Go."), said(parts), ...resultsFor(parts)]);
  expect(requests[1]!.body.messages[1].content).toMatchObject([
    { type: "redacted_thinking", data: "opaque" },
    { type: "tool_use", input: { x: 1 } },
  ]);
});

test("reasoning goes back under the name it came with, with its details and signatures", async () => {
  const detail = (fields: object) => ({ type: "reasoning.text", index: 0, ...fields });
  const extra_content = { google: { thought_signature: "gemini" } };
  const events = [
    chunk({ reasoning: "Let ", reasoning_details: [detail({ text: "Let " })] }),
    chunk({ reasoning: "me.", reasoning_details: [detail({ text: "me." })] }),
    chunk({ reasoning_details: [detail({ signature: "signed" }), { type: "reasoning.encrypted", data: "opaque" }] }),
    chunk({ tool_calls: [{ index: 0, id: "a", function: { name: "bash", arguments: "{}" }, extra_content }] }, "stop"),
  ];
  const { reply, said, requests } = await scripted("chat", [{ events }, "Done."]);
  const { parts } = await reply();
  await reply([user("Go."), said(JSON.parse(JSON.stringify(parts))), ...resultsFor(parts)]);
  expect(requests[1]!.body.messages[2]).toEqual({
    role: "assistant",
    content: null,
    reasoning: "Let me.",
    reasoning_details: [
      detail({ text: "Let me.", signature: "signed" }),
      { type: "reasoning.encrypted", data: "opaque" },
    ],
    tool_calls: [{ id: "a", type: "function", function: { name: "bash", arguments: "{}" }, extra_content }],
  });
});
