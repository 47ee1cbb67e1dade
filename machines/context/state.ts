import type { Message, ModelRequest, ToolCall, ToolDefinition } from "../../schemas/conversation.ts";
import type { Handover } from "../../schemas/run.ts";
import { RunSettings } from "../../schemas/settings/agent.ts";
import { messageTokens } from "./tokens.ts";

/** A message with its weight: its tokens as guessed from the text alone, before calibration. */
export interface Entry<Kind extends Message = Message> {
  readonly message: Kind;
  readonly weight: number;
  /** What a stub will say of a tool result. A stub itself has none, and so is never pruned again. */
  readonly origin?: Origin;
}

export interface Origin {
  readonly call: ToolCall;
  readonly chars: number;
  readonly exitCode: number | undefined;
  readonly spillPath: string | undefined;
}

export type UserMessage = Extract<Message, { role: "user" }>;

/** What is settled when a run starts. */
export interface Frame {
  readonly settings: RunSettings;
  readonly restartAttempt: number;
  readonly handover: Handover | undefined;
  readonly system: string;
  readonly tools: readonly ToolDefinition[];
  /** The weight of the system prompt and the tools. */
  readonly weight: number;
}

/** What is known of the model's window. */
export interface Window {
  readonly tokens: number;
  /** What overflow errors have taught: a request should stay below this. */
  readonly learnedTokens: number;
  /** Overflow errors since the last reply. */
  readonly overflows: number;
  /** True until the request that overflowed has been made smaller. */
  readonly refused: boolean;
}

export interface Calibration {
  /** The provider's tokens per unit of weight. */
  readonly ratio: number;
  readonly reportedTokens: number;
  /** The weight of what the provider has counted. The rest came after its last report. */
  readonly countedWeight: number;
}

/** The model's view of a run. It holds what is still sent, so its size is bounded by the window. */
export interface Conversation {
  readonly frame: Frame;
  readonly task: Entry<UserMessage>;
  /** The summary and the pinned summary as they are sent. It changes only at a pruning. */
  readonly recap: Entry<UserMessage> | undefined;
  readonly entries: readonly Entry[];
  /** The weight of the whole request. */
  readonly weight: number;
  readonly summary: string;
  /** The latest summary that the model pinned in this run. */
  readonly pinned: string | undefined;
  readonly replies: number;
  readonly calibration: Calibration;
  readonly window: Window;
}

export const emptyConversation: Conversation = {
  frame: {
    settings: RunSettings.parse({ model: "none/yet" }),
    restartAttempt: 0,
    handover: undefined,
    system: "",
    tools: [],
    weight: 0,
  },
  task: { message: { role: "user", text: "" }, weight: 0 },
  recap: undefined,
  entries: [],
  weight: 0,
  summary: "",
  pinned: undefined,
  replies: 0,
  calibration: { ratio: 1, reportedTokens: 0, countedWeight: 0 },
  window: { tokens: Number.MAX_SAFE_INTEGER, learnedTokens: Number.MAX_SAFE_INTEGER, overflows: 0, refused: false },
};

export function entryOf<Kind extends Message>(message: Kind, origin?: Origin): Entry<Kind> {
  return { message, weight: messageTokens(message), origin };
}

export function userEntry(text: string): Entry<UserMessage> {
  return entryOf({ role: "user", text: text.toWellFormed() });
}

export function weightOf(entries: readonly Entry[]): number {
  return entries.reduce((sum, entry) => sum + entry.weight, 0);
}

export function lastReplyIndex(entries: readonly Entry[]): number {
  return entries.findLastIndex(({ message }) => message.role === "assistant");
}

export function requestOf({ frame, task, recap, entries }: Conversation): ModelRequest {
  const opening: Message[] = recap ? [task.message, recap.message] : [task.message];
  const messages = opening.concat(entries.map(({ message }) => message));
  return { model: frame.settings.model, system: frame.system, messages, tools: frame.tools, toolChoice: "auto" };
}
