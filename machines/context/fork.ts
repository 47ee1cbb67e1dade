import type { Message, ToolCall } from "../../schemas/conversation.ts";
import type { RunData } from "../../schemas/events/run.ts";
import { type Conversation, entryOf, userEntry, weightOf } from "./state.ts";
import { requestTokens } from "./tokens.ts";

type Inheritance = RunData<"context.forked">;

/** The root that the conversation speaks of, and the fork's own. */
export interface Move {
  from: string;
  to: string;
}

/** What a fork takes over. Its paths lead to the fork's copy, so that the model does not go on in the original's. */
export function inheritanceOf(conversation: Conversation, move: Move, prompt: string | undefined): Inheritance {
  const { frame, task, recap, summary, pinned } = conversation;
  const entries: Inheritance["entries"] = conversation.entries.map(({ message, origin }) => ({
    message: movedMessage(message, move),
    origin: origin && { chars: origin.chars, exitCode: origin.exitCode, spillPath: origin.spillPath },
  }));
  if (prompt) entries.push({ message: userEntry(prompt).message });
  const texts = { system: frame.system, task: task.message.text, recap: recap?.message.text, summary, pinned };
  return { ...moved(texts, move), entries };
}

export function afterFork(conversation: Conversation, inheritance: Inheritance): Conversation {
  const { system, summary, pinned } = inheritance;
  const calls = new Map<string, ToolCall>();
  const entries = inheritance.entries.map(({ message, origin }) => {
    for (const part of message.role === "assistant" ? message.parts : [])
      if (part.type === "toolCall") calls.set(part.id, part);
    const call = message.role === "tool" ? calls.get(message.callId) : undefined;
    return entryOf(message, origin && call && { exitCode: undefined, spillPath: undefined, ...origin, call });
  });
  const { tools } = conversation.frame;
  const frame = { ...conversation.frame, system, weight: requestTokens({ system, tools, messages: [] }) };
  const task = userEntry(inheritance.task);
  const recap = inheritance.recap === undefined ? undefined : userEntry(inheritance.recap);
  const weight = frame.weight + task.weight + (recap?.weight ?? 0) + weightOf(entries);
  return { ...conversation, frame, task, recap, entries, weight, summary, pinned };
}

/** Thinking is signed, so it stays as it is. */
function movedMessage(message: Message, move: Move): Message {
  if (message.role !== "assistant") return moved(message, move);
  return { ...message, parts: message.parts.map((part) => (part.type === "thinking" ? part : moved(part, move))) };
}

function moved<Value>(value: Value, { from, to }: Move): Value {
  const move = (_key: string, each: unknown): unknown => (typeof each === "string" ? each.split(from).join(to) : each);
  return JSON.parse(JSON.stringify(value, move)) as Value;
}
