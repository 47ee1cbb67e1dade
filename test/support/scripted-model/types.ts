import type { IncomingHttpHeaders } from "node:http";

export interface ScriptedMessage {
  role: "user" | "assistant" | "tool";
  /** Text blocks, joined by a blank line. For a tool, its output. */
  text: string;
  thinking?: string;
  calls?: { id: string; name: string; input: any }[];
  callId?: string;
  /** Only Anthropic's format has this flag. */
  isError?: boolean;
  /** As `data:` URLs. */
  images?: string[];
}

/** What a request says, in whichever format it came. */
export interface Conversation {
  system: string;
  messages: ScriptedMessage[];
  /** The names of the tools on offer. */
  tools: string[];
  toolChoice: string;
}

export interface ScriptedRequest extends Conversation {
  wire: Wire["name"];
  /** Without the provider. */
  model: string;
  /** The newest message. */
  last: ScriptedMessage;
  /** How many replies the conversation already holds. Unlike the index, it is the same in a retry. */
  replies: number;
  /** A quarter of the characters in the system prompt, the messages and the tool definitions. */
  inputTokens: number;
  headers: IncomingHttpHeaders;
  /** The body as it was sent, and parsed. */
  raw: string;
  body: any;
}

interface ScriptedUsage {
  /** Cached tokens included. */
  inputTokens: number;
  outputTokens: number;
  cacheReadTokens: number;
  cacheWriteTokens: number;
}

export interface ScriptedReply {
  thinking?: string;
  text?: string;
  /** `rawArguments` is sent in place of the input, whether or not it is JSON. */
  calls?: { name: string; input?: unknown; rawArguments?: string; id?: string }[];
  /** What is left out is counted from the characters. With null, none is reported. */
  usage?: Partial<ScriptedUsage> | null;
  /** Ends as if at the output limit. */
  truncated?: boolean;

  /** Characters in one delta. By default each block is one delta. */
  chunkChars?: number;
  /** A pause before each event. */
  delayMs?: number;
  /**
   * What happens after the content, in place of the last block's end and the reply's:
   * the body ends (`cut`), the socket breaks (`reset`), nothing more comes (`silence`), only comments and pings
   * come (`keepAlive`), or an error does (`overloaded`). With `noHeaders` there is no response at all.
   */
  fault?: "cut" | "reset" | "silence" | "keepAlive" | "overloaded" | "noHeaders";
  /** Stream these events and nothing else. */
  events?: object[];

  /** Answer with this status and an error in the provider's format, or with `body`. */
  status?: number;
  message?: string;
  body?: unknown;
  headers?: Record<string, string>;
}

type Turn = ScriptedReply | string;

/** A string is a reply with that text. A list is played in order, and its last entry repeats. */
export type Script = ((request: ScriptedRequest, index: number) => Turn | Promise<Turn>) | readonly Turn[];

export type Block = { text: string; pieces: string[] } & (
  | { type: "text" }
  | { type: "thinking"; signature: string }
  | { type: "call"; id: string; name: string }
);

export interface Answer {
  id: string;
  model: string;
  blocks: Block[];
  usage: ScriptedUsage | null;
  stop: "end" | "calls" | "length";
}

/** One provider's format. */
export interface Wire {
  name: "anthropic" | "chat" | "responses";
  /** Throws a Rejection for what only this provider refuses. */
  read(body: any): Conversation;
  /** `content` stops after the last delta, and `ending` holds the rest. */
  stream(answer: Answer): { content: object[]; ending: (object | string)[] };
  error(status: number, message: string): object;
  overflow(inputTokens: number, windowTokens: number): string;
}
