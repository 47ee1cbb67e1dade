import type { Message, ModelRequest, ReplyPart } from "../../schemas/conversation.ts";

/** About what providers count for an image, as they scale large ones down. */
const IMAGE_TOKENS = 1600;
const MESSAGE_TOKENS = 6;
const CALL_TOKENS = 16;

/** A longer text is judged by this many of its characters. */
const SAMPLES = 128;
const GOLDEN_RATIO = 0.618034;

/**
 * Tokens for one UTF-16 unit, after one of its own kind and after one of another. Tokenizers merge runs of one kind,
 * so text that keeps changing kind, such as base64, is three times as dense as prose.
 */
const LOWER = { within: 0.2, first: 0.55 };
const UPPER = { within: 0.45, first: 1 };
const DIGIT = { within: 0.45, first: 1.2 };
const SPACE = { within: 0.2, first: 0.2 };
const PUNCTUATION = { within: 0.4, first: 0.7 };
const OTHER_ALPHABET = { within: 0.5, first: 1 };
const IDEOGRAPH_OR_SYMBOL = { within: 1.3, first: 1.3 };

const ASCII_KINDS = Array.from({ length: 128 }, (_, code) => {
  const char = String.fromCharCode(code);
  if (/[a-z]/.test(char)) return LOWER;
  if (/[A-Z]/.test(char)) return UPPER;
  if (/\d/.test(char)) return DIGIT;
  return /\s/.test(char) ? SPACE : PUNCTUATION;
});

function kindOf(code: number): { within: number; first: number } {
  if (code < 128) return ASCII_KINDS[code] ?? PUNCTUATION;
  return code < 0x800 ? OTHER_ALPHABET : IDEOGRAPH_OR_SYMBOL;
}

/** A guess at the tokens in a text, for no tokenizer in particular. It takes the same time at any length. */
export function textTokens(text: string): number {
  if (text === "") return 0;
  const samples = Math.min(text.length, SAMPLES);
  const stride = text.length / samples;
  let tokens = 0;
  for (let sample = 0, offset = 0; sample < samples; sample++) {
    const at = Math.floor((sample + offset) * stride);
    const kind = kindOf(text.charCodeAt(at));
    tokens += at > 0 && kind === kindOf(text.charCodeAt(at - 1)) ? kind.within : kind.first;
    // Evenly spaced samples could all fall into one column of a table.
    offset += offset < 1 - GOLDEN_RATIO ? GOLDEN_RATIO : GOLDEN_RATIO - 1;
  }
  return Math.ceil(tokens * stride);
}

export function replyTokens(parts: readonly ReplyPart[]): number {
  let tokens = 0;
  for (const part of parts) {
    tokens += part.type === "toolCall" ? CALL_TOKENS + textTokens(JSON.stringify(part.input)) : textTokens(part.text);
  }
  return tokens;
}

export function messageTokens(message: Message): number {
  switch (message.role) {
    case "user":
      return MESSAGE_TOKENS + textTokens(message.text);
    case "assistant":
      return MESSAGE_TOKENS + replyTokens(message.parts);
    case "tool":
      return CALL_TOKENS + textTokens(message.output) + IMAGE_TOKENS * (message.attachments?.length ?? 0);
  }
}

export function requestTokens({
  system,
  tools,
  messages,
}: Pick<ModelRequest, "system" | "tools" | "messages">): number {
  const preamble = tools.reduce((sum, tool) => sum + textTokens(JSON.stringify(tool)), textTokens(system));
  return messages.reduce((sum, message) => sum + messageTokens(message), preamble);
}
