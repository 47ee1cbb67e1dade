import { LLMock } from "@copilotkit/aimock";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { clientFor, resultsFor, user, WIRES } from "./support.ts";

// A mock by other hands, so that the clients and the scripted model cannot agree on a mistake.
const mock = new LLMock({ port: 0, host: "127.0.0.1", chunkSize: 3 });

beforeAll(async () => {
  mock.addFixtures([
    { match: { userMessage: "list", hasToolResult: true }, response: { content: "Two files." } },
    { match: { userMessage: "list" }, response: { toolCalls: [{ name: "bash", arguments: '{"command":"ls"}' }] } },
    { match: { userMessage: "think" }, response: { reasoning: "Let me see.", content: "Seen." } },
    {
      match: { userMessage: "busy" },
      response: { error: { message: "Slow down", type: "rate_limit_error" }, status: 429 },
    },
    {
      match: { userMessage: "cut" },
      response: { content: "A long answer. ".repeat(9) },
      truncateAfterChunks: 6,
      latency: 2,
    },
  ]);
  await mock.start();
});
afterAll(() => mock.stop());

describe.each(WIRES)("%s", (wire) => {
  test("a call and its result make a round trip", async () => {
    const { reply, said } = await clientFor(wire, mock.url);
    const { parts } = await reply([user("list")]);
    expect(parts.at(-1)).toMatchObject({ type: "toolCall", name: "bash", input: { command: "ls" } });
    const answer = await reply([user("list"), said(parts), ...resultsFor(parts)]);
    expect(answer.parts.at(-1)).toMatchObject({ text: "Two files." });
  });

  test("reasoning arrives as thinking", async () => {
    const { reply } = await clientFor(wire, mock.url, { settings: { reasoning: "low" } });
    expect((await reply([user("think")])).parts).toMatchObject([
      { type: "thinking", text: "Let me see." },
      { type: "text", text: "Seen." },
    ]);
  });

  test("a rate limit and a cut stream are transient", async () => {
    const { failure } = await clientFor(wire, mock.url);
    expect(await failure([user("busy")])).toMatchObject({ kind: "transient", code: "rate_limited" });
    expect(await failure([user("cut")])).toMatchObject({ kind: "transient", code: "stream_cut" });
  });
});
