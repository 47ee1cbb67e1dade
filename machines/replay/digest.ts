import { hash } from "node:crypto";
import type { Message, ModelRequest, ReplyPart } from "../../schemas/conversation.ts";

const PART_CHARS = 8;

/** Journals hold these digests, so what goes into them can never change. Hence lists, which no key order affects. */
function digestOf(values: unknown[]): string {
  let text = "";
  // Quoting a long text would cost more than hashing it.
  for (const value of values)
    text += typeof value === "string" ? `"${value.length}:${value}` : `${JSON.stringify(value)},`;
  return hash("sha256", text, "base64url");
}

function contentOf(message: Message): unknown[] {
  if (message.role === "user") return [message.role, message.text];
  if (message.role === "assistant") return [message.role, message.model, ...message.parts.flatMap(contentOfPart)];
  const { role, callId, name, output, isError, attachments = [] } = message;
  return [role, callId, name, output, isError, attachments.map((each) => [each.name, each.mediaType, each.blob])];
}

function contentOfPart(part: ReplyPart): unknown[] {
  return [part.type, part.type === "toolCall" ? [part.id, part.name, part.input] : part.text, part.providerData];
}

/**
 * Digests one request after another, as `model.system.tools.count.messages`, so that a difference can be named.
 * Messages never change in place, so only those after the start that two requests share are hashed.
 */
export class RequestDigests {
  #last: ModelRequest | undefined;
  #frame = "";
  /** For each message of the last request, the digest of it and all before it. */
  readonly #chain: string[] = [];
  #shared = 0;

  of(request: ModelRequest): string {
    const { model, toolChoice, system, tools, messages } = request;
    const last = this.#last;
    if (last?.system !== system || last.tools !== tools || last.model !== model || last.toolChoice !== toolChoice) {
      const definitions = tools.map(({ name, description, inputSchema }) => [name, description, inputSchema]);
      this.#frame = [[model, toolChoice], [system], definitions].map((part) => brief(digestOf(part))).join(".");
    }
    const earlier = last?.messages ?? [];
    let shared = 0;
    while (shared < earlier.length && earlier[shared] === messages[shared]) shared++;
    this.#chain.length = this.#shared = shared;
    for (const message of messages.slice(shared))
      this.#chain.push(digestOf([this.#chain.at(-1), ...contentOf(message)]));
    this.#last = request;
    return `${this.#frame}.${messages.length}.${brief(this.#chain.at(-1) ?? "")}`;
  }

  /** How a request differs from the one with this digest, if it does. */
  differenceFrom(recorded: string, request: ModelRequest): string | undefined {
    const [then, now] = [recorded.split("."), this.of(request).split(".")];
    const differences = [
      "the model or its tool choice differs",
      "the system prompt differs",
      "the tool definitions differ",
      `the model was sent ${then[3]} messages, and the replay has ${now[3]}`,
      `one of the messages ${Math.min(this.#shared + 1, request.messages.length)} to ${now[3]} differs`,
    ];
    return differences.find((_, part) => then[part] !== now[part]);
  }
}

function brief(digest: string): string {
  return digest.slice(0, PART_CHARS);
}
