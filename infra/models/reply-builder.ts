import type { LanguageModelV4StreamPart, SharedV4ProviderMetadata } from "@ai-sdk/provider";
import type { ReplyPart } from "../../schemas/conversation.ts";
import type { ModelCallOptions } from "../../schemas/model.ts";
import { readArguments } from "./tool-calls.ts";

interface Block {
  type: ReplyPart["type"];
  id: string;
  name: string;
  text: string;
  /** The first half of a surrogate pair, held back from viewers until the second comes. */
  withheld: string;
  complete: boolean;
  providerData?: SharedV4ProviderMetadata;
}

function addData(target: Pick<ReplyPart, "providerData">, data: SharedV4ProviderMetadata = {}): void {
  for (const [provider, fields] of Object.entries(data)) {
    target.providerData = { ...target.providerData, [provider]: { ...target.providerData?.[provider], ...fields } };
  }
}

function partOf(block: Block, mayBeCut: boolean): ReplyPart | undefined {
  const { type, id, name, text, providerData } = block;
  const data = providerData && { providerData };
  switch (type) {
    case "toolCall":
      return { type, id, name, ...readArguments(text, mayBeCut), ...data };
    case "text":
      return text.trim() ? { type, text: text.toWellFormed(), ...data } : undefined;
    case "thinking":
      // Mending the text would break its signature.
      return block.complete && !mayBeCut && text.isWellFormed() ? { type, text, ...data } : undefined;
  }
}

/** Gathers a stream's content into the parts of a reply. */
export class ReplyBuilder {
  readonly #onDelta: ModelCallOptions["onDelta"];
  readonly #blocks: Block[] = [];
  readonly #open = new Map<string, Block>();
  chars = 0;

  constructor(onDelta: ModelCallOptions["onDelta"]) {
    this.#onDelta = onDelta;
  }

  get blockCount(): number {
    return this.#blocks.length;
  }

  /** Returns true when the part shows that the model is at work, which an empty delta does not. */
  add(part: LanguageModelV4StreamPart): boolean {
    switch (part.type) {
      case "text-start":
      case "reasoning-start":
      case "tool-input-start": {
        const type = ({ "text-start": "text", "reasoning-start": "thinking", "tool-input-start": "toolCall" } as const)[
          part.type
        ];
        const block = this.#start(type, part.id);
        if ("toolName" in part) block.name = part.toolName;
        addData(block, part.providerMetadata);
        return true;
      }
      case "text-delta":
        return this.#extend(this.#find("text", part.id), part);
      case "reasoning-delta":
        return this.#extend(this.#find("thinking", part.id), part);
      case "tool-input-delta":
        return this.#extend(this.#find("toolCall", part.id), part);
      case "text-end":
        return this.#end(this.#find("text", part.id), part);
      case "reasoning-end":
        return this.#end(this.#find("thinking", part.id), part);
      case "tool-call": {
        const block = this.#find("toolCall", part.toolCallId);
        block.name = part.toolName;
        // The Anthropic client writes {} for arguments that never came.
        if (block.text || part.input !== "{}") block.text = part.input;
        return this.#end(block, part);
      }
      default:
        return false;
    }
  }

  /** `replyData` belongs to the reply as a whole, and is kept with its first part. */
  build(truncated: boolean, replyData?: SharedV4ProviderMetadata): ReplyPart[] {
    const last = this.#blocks.at(-1);
    const parts = this.#blocks.flatMap((block) => partOf(block, truncated && block === last) ?? []);
    if (parts[0]) addData(parts[0], replyData);
    return parts;
  }

  #start(type: Block["type"], id: string): Block {
    const block = { type, id, name: "", text: "", withheld: "", complete: false };
    this.#blocks.push(block);
    this.#open.set(type + id, block);
    return block;
  }

  #find(type: Block["type"], id: string): Block {
    return this.#open.get(type + id) ?? this.#start(type, id);
  }

  #extend(block: Block, part: { delta: string; providerMetadata?: SharedV4ProviderMetadata }): boolean {
    addData(block, part.providerMetadata);
    if (!part.delta) return false;
    block.text += part.delta;
    this.chars += part.delta.length;
    const piece = block.withheld + part.delta;
    const end = /[\ud800-\udbff]/.test(piece.slice(-1)) ? piece.length - 1 : piece.length;
    block.withheld = piece.slice(end);
    if (end > 0) this.#onDelta(block.type, piece.slice(0, end).toWellFormed());
    return true;
  }

  #end(block: Block, part: { providerMetadata?: SharedV4ProviderMetadata }): boolean {
    addData(block, part.providerMetadata);
    block.complete = true;
    this.#open.delete(block.type + block.id);
    return true;
  }
}
