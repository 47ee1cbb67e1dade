import type { ScriptedReply, ScriptedRequest } from "../../test/support/scripted-model.ts";

export const TEST_COMMAND = "node median.test.js";

const runTest = { name: "bash", input: { command: TEST_COMMAND } };
const fix = { path: "median.js", old_string: "toSorted()", new_string: "toSorted((a, b) => a - b)" };

const FIRST_RUN: ScriptedReply[] = [
  { text: "I'll start with the failing test.", calls: [runTest] },
  { text: "It fails once the numbers differ in length.", calls: [{ name: "read", input: { path: "median.js" } }] },
  { text: "With no comparator, the numbers are sorted as text.", calls: [{ name: "edit", input: fix }] },
];

/** Plays the model. The first run uses up its three turns on the fix, and its continuation checks the result. */
export function playModel({ messages, replies, last }: ScriptedRequest): ScriptedReply {
  const isContinuation = messages.some(({ text }) => text.includes("[Auto-continuation"));
  const reply = isContinuation ? continuation(replies, last.text) : FIRST_RUN[replies];
  // Paced like a real model, so that there is something to watch.
  return { ...reply, chunkChars: 6, delayMs: process.stderr.isTTY ? 50 : undefined };
}

function continuation(replies: number, lastResult: string): ScriptedReply {
  if (replies === 0) return { text: "The run before me edited median.js. Does the test pass now?", calls: [runTest] };
  const passes = lastResult.includes("pass") && !lastResult.includes("FAIL");
  return { text: passes ? "Fixed: median() sorted numbers as text. The test passes." : "The test still fails." };
}
