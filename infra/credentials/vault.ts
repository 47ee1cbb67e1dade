import { createCipheriv, createDecipheriv, randomBytes } from "node:crypto";
import { JetStreamApiCodes, JetStreamApiError } from "@nats-io/jetstream";
import type { KV, KvEntry } from "@nats-io/kv";
import { StintError } from "../../schemas/errors.ts";
import { SharedReads } from "../async/shared-reads.ts";

const CIPHER = "aes-256-gcm";
const FORMAT = 1;
const NONCE_END = 1 + 12;
const TAG_BYTES = 16;

const CONFLICTS: number[] = [
  JetStreamApiCodes.StreamWrongLastSequence,
  JetStreamApiCodes.StreamWrongLastSequenceUnknown,
];

async function wins(conditionalWrite: Promise<unknown>): Promise<boolean> {
  try {
    await conditionalWrite;
    return true;
  } catch (error) {
    if (error instanceof JetStreamApiError && CONFLICTS.includes(error.code)) return false;
    throw error;
  }
}

export class WrongSecretKey extends StintError {
  constructor(name: string) {
    super(
      "invalid",
      "wrong_secret_key",
      `Cannot decrypt ${name}: it was stored under another key, or is damaged. Give every host the same ` +
        "STINT_SECRET_KEY, restore secret.key in STINT_HOME, or store it again.",
    );
  }
}

/**
 * Encrypted JSON values in a bucket. A value is a format byte, a nonce, the ciphertext and a tag. The tag covers the
 * value's name too, so a value copied to another name does not decrypt.
 */
export class Vault {
  readonly #bucket: KV;
  readonly #key: Buffer;
  readonly #reads = new SharedReads<KvEntry | null>();

  constructor(bucket: KV, key: Buffer) {
    this.#bucket = bucket;
    this.#key = key;
  }

  async get(name: string): Promise<{ value: unknown; revision: number } | undefined> {
    const entry = await this.#reads.of(name, () => this.#bucket.get(name));
    return entry?.operation === "PUT" ? { value: this.#open(name, entry.value), revision: entry.revision } : undefined;
  }

  async put(name: string, value: unknown): Promise<void> {
    await this.#bucket.put(name, this.#seal(name, value));
  }

  /** Returns false, having written nothing, when someone else has written since `revision`. */
  async replace(name: string, value: unknown, revision: number): Promise<boolean> {
    return wins(this.#bucket.update(name, this.#seal(name, value), revision));
  }

  /** The stored value, or else what `make` gives, which is stored unless another writer gets in first. */
  async getOrPut(name: string, make: () => unknown): Promise<unknown> {
    for (;;) {
      const entry = await this.get(name);
      if (entry) return entry.value;
      const value = make();
      if (await wins(this.#bucket.create(name, this.#seal(name, value)))) return value;
    }
  }

  /** Removes earlier revisions too. Returns false when there was nothing to remove. */
  async delete(name: string): Promise<boolean> {
    if ((await this.#bucket.get(name))?.operation !== "PUT") return false;
    await this.#bucket.purge(name);
    return true;
  }

  /** The last part of each name directly under `parent`. */
  async list(parent: string): Promise<string[]> {
    const names: string[] = [];
    for await (const name of await this.#bucket.keys(`${parent}.*`)) names.push(name.slice(parent.length + 1));
    return names.sort();
  }

  #seal(name: string, value: unknown): Buffer {
    const nonce = randomBytes(NONCE_END - 1);
    const cipher = createCipheriv(CIPHER, this.#key, nonce).setAAD(Buffer.from(name));
    const ciphertext = [cipher.update(JSON.stringify(value)), cipher.final()];
    return Buffer.concat([Buffer.of(FORMAT), nonce, ...ciphertext, cipher.getAuthTag()]);
  }

  #open(name: string, sealed: Uint8Array): unknown {
    try {
      const decipher = createDecipheriv(CIPHER, this.#key, sealed.subarray(1, NONCE_END), { authTagLength: TAG_BYTES });
      decipher.setAAD(Buffer.from(name)).setAuthTag(sealed.subarray(-TAG_BYTES));
      const plaintext = [decipher.update(sealed.subarray(NONCE_END, -TAG_BYTES)), decipher.final()];
      return JSON.parse(Buffer.concat(plaintext).toString());
    } catch {
      throw new WrongSecretKey(name);
    }
  }
}
