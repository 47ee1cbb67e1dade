import {
  type LanguageModelV4FinishReason,
  type LanguageModelV4StreamPart,
  TypeValidationError,
} from "@ai-sdk/provider";
import type { ModelReply } from "../../schemas/model.ts";
import type { Usage } from "../../schemas/usage.ts";
import type { IdleLimit } from "./idle-limit.ts";
import type { ReplyBuilder } from "./reply-builder.ts";
import { CutStream } from "./transport.ts";
import { readChatUsage, readUsage } from "./usage.ts";

/** Many times what any model's output limit allows. */
const MAX_REPLY_CHARS = 8_000_000;
const MAX_REPLY_BLOCKS = 10_000;

/** With these a server says that it gave up, under a status of 200. */
const BROKEN_ENDINGS = new Set(["error", "abort", "network_error", "insufficient_system_resource"]);

/** Listed, so that a kind of ending which a client adds never passes for a whole reply. */
const WHOLE_ENDINGS = new Set(["stop", "tool-calls", "length", "content-filter"]);
const CHAT_ENDINGS = new Map<string, LanguageModelV4FinishReason["unified"]>([
  ["length", "length"],
  ["content_filter", "content-filter"],
]);

/** An error that the provider sent inside the stream. */
export class StreamedError extends Error {
  readonly body: unknown;

  constructor(body: unknown) {
    super("An error came in the stream");
    this.body = body;
  }
}

/** A reply that asking again would only repeat. */
export class UnusableReply extends Error {
  readonly code: string;

  constructor(code: string, message: string) {
    super(message);
    this.code = code;
  }
}

type Finish = Extract<LanguageModelV4StreamPart, { type: "finish" }>;

/**
 * The clients report each event that they do not know as an error. One that has no content does no harm: a new kind
 * of event, a heartbeat, or usage in a chunk without `choices`. Returns that usage, and throws for a real error.
 */
function passOver(error: unknown): Usage | undefined {
  if (!TypeValidationError.isInstance(error)) throw error instanceof Error ? error : new StreamedError(error);
  const event: Record<string, unknown> = Object(error.value);
  if (event.error || event.object === "error") throw new StreamedError(event);
  if (event.choices || event.delta || event.content_block || event.item) throw error;
  return readChatUsage(event.usage);
}

/** The Chat Completions client forgets the reason at each event that was passed over. `notingEnding` keeps it. */
function endingOf({ finishReason, providerMetadata }: Finish): LanguageModelV4FinishReason {
  const raw = providerMetadata?.ending?.reason;
  if (finishReason.unified !== "error" || typeof raw !== "string") return finishReason;
  return { raw, unified: CHAT_ENDINGS.get(raw) ?? "other" };
}

function checkEnding({ unified, raw }: LanguageModelV4FinishReason): void {
  const hasEnded = unified === "other" ? raw !== undefined : WHOLE_ENDINGS.has(unified);
  if (!hasEnded) throw new CutStream();
  if (raw && BROKEN_ENDINGS.has(raw)) throw new CutStream(`the server gave up with "${raw}"`);
  if (unified === "content-filter") {
    throw new UnusableReply(
      "refused",
      "was refused or filtered by the provider. Reword the task or use another model.",
    );
  }
}

export async function readReply(
  stream: ReadableStream<LanguageModelV4StreamPart>,
  builder: ReplyBuilder,
  idle: IdleLimit,
): Promise<ModelReply> {
  let finish: Finish | undefined;
  let strayUsage: Usage | undefined;
  try {
    for await (const part of stream.values({ preventCancel: true })) {
      if (finish) continue;
      if (part.type === "finish") {
        finish = part;
        idle.noteEnd();
      } else if (part.type === "error") strayUsage = passOver(part.error) ?? strayUsage;
      else if (builder.add(part)) idle.noteProgress(builder.chars);
      if (builder.chars > MAX_REPLY_CHARS || builder.blockCount > MAX_REPLY_BLOCKS) {
        throw new UnusableReply("reply_too_large", "did not end and was dropped. Set max_output_tokens.");
      }
    }
  } catch (error) {
    // A finished reply is paid for, whatever happens to its connection afterwards.
    if (!finish) throw error;
  }
  if (!finish) throw new CutStream();
  const ending = endingOf(finish);
  checkEnding(ending);
  const truncated = ending.unified === "length";
  const chat = finish.providerMetadata?.chat;
  return { parts: builder.build(truncated, chat && { chat }), usage: readUsage(finish.usage) ?? strayUsage, truncated };
}
