import * as fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import type { Attachment, Message } from "../../../schemas/conversation.ts";
import type { ScriptedReply } from "../../support/scripted-model.ts";
import { clientFor, KEY, resultsFor, scripted, user, WIRES } from "./support.ts";

const thinkAndCall = { thinking: "Look first.", calls: [{ name: "bash" }, { name: "bash" }] };
const png = (blob: string, fields = {}): Attachment => ({
  name: `${blob}.png`,
  mediaType: "image/png",
  bytes: 4,
  blob,
  ...fields,
});

describe.each(WIRES)("%s", (wire) => {
  test("a model gets its own thinking back, and not another's", async () => {
    const { reply, said, requests } = await scripted(wire, [thinkAndCall, "Done."]);
    const { parts } = await reply();
    await reply([user("Go."), said(parts), ...resultsFor(parts)]);
    await reply([user("Go."), { role: "assistant", model: "openai/other", parts }, ...resultsFor(parts)]);
    expect(requests.map(({ messages }) => messages[1]?.thinking)).toEqual([undefined, "Look first.", undefined]);
  });

  test("with tools off their definitions stay, so the cache and the history hold", async () => {
    const { reply, requests } = await scripted(wire, ["So far..."]);
    await reply(undefined, { toolChoice: "none" });
    await reply(undefined, { toolChoice: "none", tools: [] });
    expect(requests).toMatchObject([{ system: "Be brief.", tools: ["bash"], toolChoice: "none" }, { tools: [] }]);
  });

  test("images follow the results in one user message, and each is read once", async () => {
    const readBlob = vi.fn(async (name: string) => Buffer.from(name));
    const { reply, said, requests } = await scripted(wire, [thinkAndCall, "Done."], { readBlob });
    const { parts } = await reply();
    const [first, second] = resultsFor(parts);
    const attachments = [png("shot"), png("huge", { bytes: 30e6 }), png("drawing", { mediaType: "image/svg+xml" })];
    const history = [user("Go."), said(parts), { ...first!, attachments }, second!, user("One."), user("Two.")];
    await reply(history);
    await reply(history);

    const { messages, last } = requests[1]!;
    expect(messages.map(({ role }) => role)).toEqual(["user", "assistant", "tool", "tool", "user"]);
    expect(last.images).toEqual([`data:image/png;base64,${btoa("shot")}`]);
    expect(last.text).toMatch(/shot\.png[^]*not sent.*huge\.png[^]*not sent.*drawing\.png[^]*One\.\n\nTwo\./);
    expect(readBlob.mock.calls).toEqual([["shot"]]);
  });

  test("an image that the provider refuses is not sent again", async () => {
    const refusal = { status: 400, message: "This model does not support image input" };
    const { reply, failure, said, requests } = await scripted(wire, ({ last }) =>
      last.images?.length ? refusal : thinkAndCall,
    );
    const { parts } = await reply();
    const history = [
      user("Go."),
      said(parts),
      ...resultsFor(parts).map((result) => ({ ...result, attachments: [png("a")] })),
    ];
    expect(await failure(history)).toMatchObject({ kind: "transient", code: "image_refused" });
    await reply(history);
    expect(requests[2]!.last.text).toContain("the provider refused it");
  });

  test("whatever the model and the tools say, every request is valid and extends the one before", async () => {
    const unit = fc.constantFrom("a", " ", "\n", "\0", "\ud83d", "\ude00", "😀", '"', "\\", ".", "\\ud800");
    const text = fc.string({ unit, maxLength: 4 });
    const call = fc.record({
      id: text,
      name: text.map((ending) => `bash${ending}`),
      rawArguments: fc.oneof(
        text,
        fc.dictionary(text, fc.jsonValue({ stringUnit: unit, maxDepth: 2 })).map((input) => JSON.stringify(input)),
      ),
    });
    const turn = fc.record({
      next: fc.record({ thinking: text, text, calls: fc.array(call, { maxLength: 3 }), truncated: fc.boolean() }),
      output: text,
      isError: fc.boolean(),
      steering: fc.array(text, { maxLength: 2 }),
    });
    let upcoming: ScriptedReply;
    const { reply, said, requests } = await scripted(wire, () => upcoming);

    const property = fc.property(text, fc.array(turn, { minLength: 3, maxLength: 4 }), async (system, turns) => {
      const history: Message[] = [user(system)];
      requests.length = 0;
      for (const { next, output, isError, steering } of turns) {
        upcoming = next;
        const { parts } = await reply(history, { system });
        JSON.stringify(
          parts,
          (key, value) => (expect(`${key} ${typeof value === "string" && value}`.isWellFormed()).toBe(true), value),
        );
        const results = resultsFor(parts, output).map((result) => ({ ...result, isError }));
        history.push(said(parts), ...results, ...(results.length > 0 ? steering : [output, ...steering]).map(user));
      }
      const [before, after] = requests.slice(-2).map(({ messages }) => messages);
      expect(after!.slice(0, before!.length)).toEqual(before);
    });
    await fc.assert(property, { seed: 7, numRuns: 25 });
  });
});

test("Anthropic's cache is marked after the system prompt, the previous request and this one", async () => {
  const { reply, said, requests } = await scripted("anthropic", [thinkAndCall]);
  const history = [user("Go.")];
  for (let turn = 0; turn < 3; turn++) {
    const { parts } = await reply(history);
    history.push(said(parts), ...resultsFor(parts));
  }
  const { system, messages } = requests[2]!.body;
  const marks = (blocks: any[]) => blocks.map((block) => (block.cache_control ? "*" : ".")).join("");
  expect([system, ...messages.map((message: any) => message.content)].map(marks)).toEqual([
    "*",
    ".",
    "...",
    ".*",
    "...",
    ".*",
  ]);
});

const adaptive = { type: "adaptive", display: "summarized" };

test.each([
  ["anthropic", "claude-sonnet-4-5", {}, { max_tokens: 25_000, thinking: undefined }],
  ["anthropic", "claude-sonnet-4-5", { ctx_window: 16_000 }, { max_tokens: 4000 }],
  ["anthropic", "claude-3-haiku-20240307", {}, { max_tokens: 4096 }],
  ["anthropic", "claude-opus-4-1", { max_output_tokens: 99_000 }, { max_tokens: 32_000 }],
  [
    "anthropic",
    "claude-sonnet-4-20250514",
    { reasoning: "medium" },
    { max_tokens: 25_000, thinking: { type: "enabled", budget_tokens: 10_000 } },
  ],
  ["anthropic", "claude-sonnet-4-5", { reasoning: "low", max_output_tokens: 500 }, { max_tokens: 2048 }],
  ["anthropic", "claude-opus-4-7", { reasoning: "high" }, { thinking: adaptive, output_config: { effort: "high" } }],
  [
    "anthropic",
    "claude-opus-5-5",
    {},
    { thinking: { ...adaptive, block_binding: { prefix_mismatch_behavior: "drop_block" } } },
  ],
  [
    "chat",
    "qwen3",
    {},
    { max_tokens: undefined, reasoning_effort: undefined, stream_options: { include_usage: true } },
  ],
  ["chat", "qwen3", { reasoning: "low", max_output_tokens: 500 }, { max_tokens: 500, reasoning_effort: "low" }],
  ["chat", "gpt-5", { max_output_tokens: 500 }, { max_tokens: undefined, max_completion_tokens: 500 }],
  [
    "responses",
    "gpt-5",
    { reasoning: "high" },
    { store: false, reasoning: { effort: "high", summary: "auto" }, include: ["reasoning.encrypted_content"] },
  ],
] as const)("%s sends %s with %j", async (wire, id, settings, expected) => {
  const model = `${wire === "anthropic" ? wire : "openai"}/${id}`;
  const { reply, requests } = await scripted(wire, ["Hi."], { settings: { model, ...settings } });
  await reply();
  expect(Object.fromEntries(Object.keys(expected).map((key) => [key, requests[0]!.body[key]]))).toEqual(expected);
});

test.each(["", "/", "/v1", "/v1/"])("an Anthropic base URL may end in %j", async (ending) => {
  const { server } = await scripted("anthropic", ["Hi."]);
  const { reply } = await clientFor("anthropic", "", { credential: { baseUrl: server.url + ending } });
  expect((await reply()).parts).toMatchObject([{ text: "Hi." }]);
});

test.each([
  ["anthropic", "apiKey", KEY, { "x-api-key": KEY }],
  ["anthropic", "oauth", KEY, { authorization: `Bearer ${KEY}` }],
  ["chat", "apiKey", KEY, { authorization: `Bearer ${KEY}` }],
  ["chat", "apiKey", undefined, {}],
  ["responses", "apiKey", KEY, { authorization: `Bearer ${KEY}` }],
  ["responses", "apiKey", undefined, {}],
] as const)("%s with the %s %s sends that and nothing else", async (wire, type, secret, expected) => {
  const { reply, requests } = await scripted(wire, ["Hi."], { credential: { type, secret: async () => secret } });
  await reply();
  const { authorization, "x-api-key": key } = requests[0]!.headers;
  expect({ authorization, "x-api-key": key }).toEqual(expected);
});
