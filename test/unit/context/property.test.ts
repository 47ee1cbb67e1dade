import * as fc from "fast-check";
import { expect, test } from "vitest";
import type { ModelRequest, ReplyPart } from "../../../schemas/conversation.ts";
import { call, Simulation, texts, trueTokens } from "./support.ts";

const TASK = "Fix the build.";
const image = { name: "shot.png", mediaType: "image/png", bytes: 90_000, blob: "b1" };

const text = fc
  .tuple(fc.constantFrom(...Object.values(texts)), fc.oneof(fc.nat(50), fc.nat(600), fc.nat(3000), fc.nat(20_000)))
  .map(([make, chars]) => make(chars));
const rawText = fc.tuple(text, fc.constantFrom("", "\0", "\ud83d")).map((pieces) => pieces.join(""));

const step = fc.record({
  id: fc.constantFrom("call_0", "call_1", "call_2_0", "other"),
  input: fc.oneof(fc.record({ command: text }), fc.record({ rows: fc.array(text, { maxLength: 2 }) })),
  output: rawText,
  images: fc.constantFrom(0, 0, 0, 0, 1, 4),
  finishedAt: fc.nat(),
});

const turn = fc.record({
  steering: fc.option(fc.array(rawText, { minLength: 1, maxLength: 2 }), { freq: 2 }),
  thinking: fc.option(text, { freq: 2 }),
  steps: fc.array(step, { maxLength: 5 }),
  pins: fc.boolean(),
});

const history = fc.record({
  window: fc.constantFrom(4096, 8000, 32_000),
  halved: fc.boolean(),
  statesWindow: fc.boolean(),
  reported: fc.constantFrom("truth", "nothing", "constant"),
  summary: fc.oneof(fc.constant(""), rawText),
  settings: fc.record({ keep_results: fc.nat(8), context_budget: fc.constantFrom(0, 0, 1500, 6000) }),
  turns: fc.array(turn, { minLength: 4, maxLength: 14 }),
});

function expectValid({ messages }: ModelRequest, thoughts: Set<string>) {
  const ids: string[] = [];
  let owed: string[] = [];
  for (const message of messages) {
    if (message.role === "tool") {
      expect(message.callId).toBe(owed.shift());
      continue;
    }
    expect(owed).toEqual([]);
    if (message.role === "user") continue;
    owed = message.parts.flatMap((part) => (part.type === "toolCall" ? [part.id] : []));
    ids.push(...owed);
    for (const part of message.parts)
      if (part.type === "thinking") expect(thoughts.has(JSON.stringify(part))).toBe(true);
  }
  expect(owed).toEqual([]);
  expect(new Set(ids).size).toBe(ids.length);
  // JSON.stringify escapes a surrogate only when it stands alone.
  const json = JSON.stringify(messages);
  expect(/\\ud[89a-f]/.test(json)).toBe(false);
  expect(JSON.parse(json)).toEqual(messages);
}

test("every request pairs calls with results, has unique ids, intact thinking and whole characters, and fits", async () => {
  const seen = new Set<string>();
  const property = fc.property(history, ({ turns, halved, reported, ...options }) => {
    const thoughts = new Set<string>();
    let pinned = "";
    const run: Simulation = new Simulation({
      ...options,
      task: TASK,
      trueWindow: halved ? options.window / 2 : options.window,
      report: (tokens) => ({ truth: tokens, nothing: undefined, constant: 1000 })[reported],
      onRequest(request, purpose) {
        expectValid(request, thoughts);
        expect(trueTokens(request)).toBeLessThanOrEqual(options.window);
        expect(run.refused).not.toContainEqual(request);
        if (purpose === "summary") return;
        expect(request.messages[0]).toEqual({ role: "user", text: TASK });
        expect(JSON.stringify(request.messages).includes(pinned)).toBe(true);
      },
    });

    for (const [number, { steering, thinking, steps, pins }] of turns.entries()) {
      if (steering) run.steer(...steering);
      expect(run.prepare()).toEqual({ do: "send" });

      const parts: ReplyPart[] = steps.map(({ id, input }) => call(id, input));
      if (thinking !== null) {
        parts.unshift({ type: "thinking", text: thinking, providerData: { anthropic: { signature: `s${number}` } } });
        thoughts.add(JSON.stringify(parts[0]));
      }
      if (pins) parts.push(call("pin", { summary: `Pinned at turn ${number}.` }));
      const calls = run.reply(parts);
      const finished = steps.map((each, index) => ({ ...each, made: calls[index]! }));
      for (const { made, output, images } of finished.toSorted((a, b) => a.finishedAt - b.finishedAt)) {
        run.complete(made, { output, attachments: Array(images).fill(image) });
      }
      if (pins) {
        pinned = `Pinned at turn ${number}.`;
        run.record({ type: "context.pinned", data: { summary: pinned } });
        run.complete(calls.at(-1)!, "Pinned.");
      }
    }

    for (const { type, data } of run.events) seen.add("maxChars" in data ? "cut" : type);
  });

  await fc.assert(property, { seed: 20_260_101, numRuns: 80, endOnFailure: true });

  expect([...seen]).toEqual(expect.arrayContaining(["cut", "context.pruned", "context.summarised", "model.failed"]));
});
