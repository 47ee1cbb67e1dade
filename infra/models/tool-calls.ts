import { hash, randomBytes } from "node:crypto";
import type { ModelRequest, ReplyPart, ToolCall } from "../../schemas/conversation.ts";
import { messageOf } from "../../schemas/errors.ts";

/** What every provider accepts, so that a conversation can move from one model to another. */
const PORTABLE_ID = /^[\w-]{1,40}$/;
const PORTABLE_NAME = /^[\w-]{1,64}$/;

const MAX_NAME_CHARS = 200;
const MAX_DEPTH = 64;

/** The name under which a provider knows a tool, or a name that a model made up. */
export function wireName(name: string): string {
  if (PORTABLE_NAME.test(name)) return name;
  const digest = hash("sha256", name);
  return `${name.replace(/[^\w-]/g, "_").slice(0, 55)}_${digest.slice(0, 8)}`;
}

function wellFormed(value: unknown, depth: number): unknown {
  if (typeof value === "string") return value.toWellFormed();
  if (typeof value !== "object" || value === null) return value;
  if (depth > MAX_DEPTH) throw new RangeError(`they are nested more than ${MAX_DEPTH} levels deep`);
  if (Array.isArray(value)) return value.map((item) => wellFormed(item, depth + 1));
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key.toWellFormed(), wellFormed(item, depth + 1)]),
  );
}

/** `mayBeCut` says that the reply reached its output limit in this call. */
export function readArguments(text: string, mayBeCut: boolean): Pick<ToolCall, "input" | "malformed"> {
  try {
    // Some servers send nothing at all for a tool that has no arguments.
    const input = wellFormed(JSON.parse(text.trim() || (mayBeCut ? "" : "{}")), 1);
    if (typeof input === "object" && input && !Array.isArray(input)) return { input: input as ToolCall["input"] };
    return { input: {}, malformed: "The arguments must be a JSON object." };
  } catch (error) {
    const malformed = mayBeCut
      ? `The arguments were cut off at the output limit, after ${text.length} characters. Do less in one call.`
      : `The arguments are not usable JSON: ${messageOf(error).toWellFormed()}.`;
    return { input: {}, malformed };
  }
}

/** Gives each call its tool's real name, and an id that is portable and new to the conversation. */
export function identifyCalls(parts: ReplyPart[], { messages, tools }: ModelRequest): void {
  const calls = parts.filter((part) => part.type === "toolCall");
  const unused = new Set(calls.map(({ id }) => id));
  for (const message of messages) if (message.role === "tool") unused.delete(message.callId);
  for (const call of calls) {
    // Nine letters and digits are the only form that Mistral takes.
    if (!PORTABLE_ID.test(call.id) || !unused.delete(call.id)) call.id = randomBytes(5).toString("hex").slice(1);
    const tool = tools.find(({ name }) => wireName(name) === call.name);
    call.name = tool?.name ?? call.name.slice(0, MAX_NAME_CHARS).toWellFormed();
  }
}
