import { CONVERSATION_CHARS } from "../space/space.ts";
import type { RecentMessage } from "../space/state.ts";
import { lastChars } from "../text/cut.ts";
import type { PromptFacts } from "./facts.ts";

function headingOf({ number, author }: RecentMessage): string {
  return `[#${number} ${author.name}${author.kind === "person" ? "" : ` (${author.kind})`}]`;
}

export function renderMessage(message: RecentMessage): string {
  return `${headingOf(message)} ${message.text}`;
}

/** What was said before the message that woke a run. What came after it reaches the run as steering. */
export function messagesBefore(recent: readonly RecentMessage[], messageId: string | undefined): RecentMessage[] {
  const index = recent.findIndex((message) => message.messageId === messageId);
  return index === -1 ? [...recent] : recent.slice(0, index);
}

/** The last 50,000 characters of the messages. A small model gets as many as fit in half its room, with their headings. */
export function conversationWindow({
  conversation: messages,
  roomChars,
}: Pick<PromptFacts, "conversation" | "roomChars">): RecentMessage[] {
  const window: RecentMessage[] = [];
  let [textLeft, roomLeft] = [CONVERSATION_CHARS, Math.floor(roomChars / 2)];
  for (const message of messages.toReversed()) {
    roomLeft -= headingOf(message).length + 2;
    const maxChars = Math.min(textLeft, roomLeft);
    if (maxChars <= 0) break;
    const text = message.text.length <= maxChars ? message.text : `…${lastChars(message.text, maxChars)}`;
    window.push({ ...message, text });
    textLeft -= text.length;
    roomLeft -= text.length;
  }
  return window.reverse();
}
