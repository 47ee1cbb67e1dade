import type { ReplyPart } from "../../schemas/conversation.ts";
import type { Conversation } from "./state.ts";

/** Renames calls whose ids are taken. Some endpoints number the calls of each reply from zero, and others refuse that. */
export function withUniqueCallIds({ entries, replies }: Conversation, parts: readonly ReplyPart[]): ReplyPart[] {
  const given = new Set<string>();
  const isTaken = (id: string): boolean =>
    given.has(id) || entries.some(({ message }) => message.role === "tool" && message.callId === id);
  return parts.map((part, index) => {
    if (part.type !== "toolCall") return part;
    let { id } = part;
    for (let n = index; isTaken(id); n += parts.length) id = `call_${replies + 1}_${n}`;
    given.add(id);
    return id === part.id ? part : { ...part, id };
  });
}
