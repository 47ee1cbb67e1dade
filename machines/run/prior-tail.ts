import type { ReplyPart } from "../../schemas/conversation.ts";
import { cutMiddle, lastBytes } from "../text/cut.ts";

const MAX_TAIL_BYTES = 4096;
/** One long result must not push out the replies that explain it. */
const MAX_ENTRY_CHARS = 1500;
const MAX_ENTRIES = 40;

type TailEntry = { reply: readonly ReplyPart[] } | { tool: string; output: string };

/** A run's last replies and tool results, oldest first. They are rendered only when another run needs them. */
export type Tail = readonly TailEntry[];

export function extendTail(tail: Tail, entry: TailEntry): Tail {
  return [...(tail.length < MAX_ENTRIES ? tail : tail.slice(1)), entry];
}

/** At most 4,096 bytes, the newest kept first. What the run itself was handed fills any room that is left. */
export function priorTailOf(tail: Tail, inherited = ""): string {
  const text = [inherited, ...tail.map(render)].filter(Boolean).join("\n");
  return lastBytes(text, MAX_TAIL_BYTES);
}

function render(entry: TailEntry): string {
  if ("tool" in entry) return `[${entry.tool} result] ${shorten(entry.output)}`;
  return entry.reply
    .flatMap((part) => {
      if (part.type === "text") return `[reply] ${shorten(part.text)}`;
      return part.type === "toolCall" ? `[${part.name} call] ${shorten(JSON.stringify(part.input))}` : [];
    })
    .join("\n");
}

function shorten(text: string): string {
  return cutMiddle(text, MAX_ENTRY_CHARS);
}
