import { hash } from "node:crypto";
import { type ObjectInfo, type ObjectStore, Objm } from "@nats-io/obj";
import { deleteMessages, deleteSubject } from "./delete.ts";
import { messagesOn } from "./read.ts";
import { scanStream } from "./scan.ts";
import type { Store } from "./store.ts";

const BUCKET = "STINT_BLOBS";

/** `seq` is that of its description. */
export type ListedBlob = ObjectInfo & { seq: number };

/** Bodies too large for a message. They never change once stored. */
export class Blobs {
  readonly #store: Store;
  readonly #objects: ObjectStore;

  private constructor(store: Store, objects: ObjectStore) {
    this.#store = store;
    this.#objects = objects;
  }

  static async open(store: Store): Promise<Blobs> {
    const { client, replicas, outages } = store;
    return new Blobs(store, await outages.waitOut(() => new Objm(client).create(BUCKET, { replicas })));
  }

  /** Names the blob after its owner and its content, so that storing it twice is harmless. */
  async put(owner: string, bytes: Uint8Array): Promise<string> {
    const name = `${owner}/${hash("sha256", bytes)}`;
    // A second put would delete the chunks from under a reader of the first. That the name is there proves nothing,
    // though: when the last acknowledgement of a put is lost, the client deletes the chunks and leaves the name.
    if (!(await this.find(name))) await this.#store.outages.waitOut(() => this.#objects.putBlob({ name }, bytes));
    return name;
  }

  async get(name: string): Promise<Uint8Array> {
    const bytes = await this.find(name);
    if (!bytes) throw new Error(`The blob ${name} is missing from the object store. Restore the store from a backup.`);
    return bytes;
  }

  async *list(): AsyncGenerator<ListedBlob> {
    const from = { stream: `OBJ_${BUCKET}`, subject: `$O.${BUCKET}.M.>`, afterSeq: 0 };
    for await (const message of scanStream(this.#store, from))
      yield { ...message.json<ObjectInfo>(), seq: message.seq };
  }

  /** The description goes last, so that a deletion which is cut short can be finished. */
  async delete({ nuid, seq }: ListedBlob): Promise<void> {
    await deleteSubject(this.#store, `OBJ_${BUCKET}`, `$O.${BUCKET}.C.${nuid}`);
    await deleteMessages(this.#store, `OBJ_${BUCKET}`, [seq]);
  }

  /** Undefined unless the blob is whole. */
  async find(name: string): Promise<Uint8Array | undefined> {
    const info = await this.#store.outages.waitOut(() => this.#objects.info(name));
    if (!info || info.deleted) return undefined;
    const from = { stream: `OBJ_${BUCKET}`, subject: `$O.${BUCKET}.C.${info.nuid}`, afterSeq: 0 };
    const chunks: Uint8Array[] = [];
    for await (const { data } of messagesOn(this.#store, from)) chunks.push(data);
    return chunks.length === info.chunks ? Buffer.concat(chunks) : undefined;
  }
}
