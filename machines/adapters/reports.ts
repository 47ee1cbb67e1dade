import type { ReplyPart, ToolCall } from "../../schemas/conversation.ts";
import type { RunFailure } from "../../schemas/run.ts";
import type { Usage } from "../../schemas/usage.ts";

export interface CallResult {
  callId: string;
  output: string;
  isError: boolean;
}

/** What an outside agent says of its work, in any protocol. */
export type Report =
  /** A piece of a reply. `usage` is that of the whole reply, so far. */
  | { type: "said"; part: ReplyPart; replyId?: string; usage?: Usage }
  /** It waits for permission to make a call, or for the result of one of Stint's tools. */
  | { type: "waits"; call: ToolCall }
  | ({ type: "finished" } & CallResult)
  /** `limit` names a limit of the agent's own that ended its prompt. */
  | { type: "ended"; answer?: string; failure?: RunFailure; limit?: "turns" | "output" };

/** A reply as its agent tells it, which is all that is known where the agent has its own way to a model. */
export interface ToldReply {
  parts: readonly ReplyPart[];
  replyId?: string | undefined;
  usage?: Usage | undefined;
}

export function isOfAnotherReply(reply: ToldReply, { replyId }: { replyId?: string }): boolean {
  return reply.parts.length > 0 && replyId !== reply.replyId;
}

/** Text goes on from the text before it, and a call that is told again is the same call. Usage is never summed. */
export function withPiece(reply: ToldReply, { part, replyId, usage }: Extract<Report, { type: "said" }>): ToldReply {
  const { parts } = reply;
  const last = parts.at(-1);
  const told = { replyId, usage: usage ?? reply.usage };
  if (part.type !== "toolCall" && last?.type === part.type)
    return { ...told, parts: parts.with(-1, { ...part, text: last.text + part.text }) };
  const known = parts.findIndex((each) => each.type === "toolCall" && part.type === "toolCall" && each.id === part.id);
  return { ...told, parts: known === -1 ? [...parts, part] : parts.with(known, part) };
}

export function callsIn({ parts }: Pick<ToldReply, "parts">): ToolCall[] {
  return parts.filter((part) => part.type === "toolCall");
}
