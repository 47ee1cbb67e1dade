import type { Message, ReplyPart } from "../../schemas/conversation.ts";
import { shorten } from "./fit.ts";
import { type Entry, entryOf } from "./state.ts";
import { spillNote } from "./stub.ts";

/** An image stays as long as a text of its weight would. */
const CHARS_PER_IMAGE = 4800;

/** The entry with each of its texts cut to `maxChars`. A stub stays as it is. */
export function cutEntry(entry: Entry, maxChars: number): Entry {
  const { message, origin } = entry;
  switch (message.role) {
    case "user":
      return entryOf({ ...message, text: shorten(message.text, maxChars) });
    case "assistant":
      return entryOf({ ...message, parts: message.parts.map((part) => cutPart(part, maxChars)) });
    case "tool":
      return origin ? entryOf(cutResult(message, maxChars, origin.spillPath), origin) : entry;
  }
}

function cutResult(result: Extract<Message, { role: "tool" }>, maxChars: number, spillPath?: string): Message {
  const { attachments = [], ...rest } = result;
  const advice = `\n[cut to fit the context window: ask for less at a time]${spillNote(spillPath)}`;
  const output = shorten(result.output, maxChars, advice);
  const kept = attachments.slice(0, Math.floor(maxChars / CHARS_PER_IMAGE));
  const dropped = attachments.length - kept.length;
  if (dropped === 0) return { ...result, output };
  return {
    ...rest,
    output: `${output}\n[${dropped} of ${attachments.length} images left out to fit the context window]`,
    ...(kept.length > 0 && { attachments: kept }),
  };
}

function cutPart(part: ReplyPart, maxChars: number): ReplyPart {
  switch (part.type) {
    // Thinking is signed: a provider refuses it with any change.
    case "thinking":
      return part;
    case "text":
      return { ...part, text: shorten(part.text, maxChars) };
    case "toolCall": {
      const values = Object.entries(part.input).map(([key, value]) => [key, cutValue(value, maxChars)] as const);
      return { ...part, input: Object.fromEntries(values) };
    }
  }
}

function cutValue(value: unknown, maxChars: number): unknown {
  const text = typeof value === "string" ? value : JSON.stringify(value);
  const shorter = shorten(text, maxChars);
  return shorter === text ? value : shorter;
}
