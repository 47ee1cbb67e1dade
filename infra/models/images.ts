import type { LanguageModelV4FilePart, LanguageModelV4TextPart } from "@ai-sdk/provider";
import type { Attachment, Message } from "../../schemas/conversation.ts";

export type ReadBlob = (name: string) => Promise<Uint8Array>;
export type UserPart = LanguageModelV4TextPart | LanguageModelV4FilePart;

const MEDIA_TYPES = new Set(["image/png", "image/jpeg", "image/gif", "image/webp"]);

/** The images of one conversation. Each is read and encoded once, and forgotten when it leaves the conversation. */
export class Images {
  readonly #readBlob: ReadBlob;
  readonly #maxBytes: number;
  readonly #refused = new Set<string>();
  #encoded = new Map<string, string>();

  constructor(readBlob: ReadBlob, maxBytes: number) {
    this.#readBlob = readBlob;
    this.#maxBytes = maxBytes;
  }

  /** Reads the images that these messages will be sent with. */
  async load(messages: readonly Message[]): Promise<ReadonlyMap<string, string>> {
    const encoded = new Map<string, string>();
    for (const message of messages) {
      if (message.role !== "tool" || !message.attachments) continue;
      for (const { blob } of message.attachments.filter((image) => !this.#obstacle(image))) {
        const known = encoded.get(blob) ?? this.#encoded.get(blob);
        encoded.set(blob, known ?? Buffer.from(await this.#readBlob(blob)).toString("base64"));
      }
    }
    this.#encoded = encoded;
    return encoded;
  }

  /** Keeps these out of later requests, which would otherwise all fail in the same way. */
  refuse(blobs: Iterable<string>): void {
    for (const blob of blobs) this.#refused.add(blob);
  }

  partsFor(image: Attachment, loaded: ReadonlyMap<string, string>): UserPart[] {
    const data = loaded.get(image.blob);
    const name = image.name.toWellFormed();
    if (data === undefined)
      return [{ type: "text", text: `[attachment not sent: ${this.#obstacle(image)} — ${name}]` }];
    return [
      { type: "text", text: `[attachment: ${name}]` },
      { type: "file", mediaType: image.mediaType, data: { type: "data", data } },
    ];
  }

  #obstacle({ mediaType, bytes, blob }: Attachment): string | undefined {
    if (!MEDIA_TYPES.has(mediaType)) return "the provider takes only PNG, JPEG, GIF and WebP";
    if (bytes > this.#maxBytes) return `${bytes} B > the provider's limit of ${this.#maxBytes} B`;
    return this.#refused.has(blob) ? "the provider refused it" : undefined;
  }
}
