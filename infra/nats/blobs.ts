import { createHash } from "node:crypto";
import { type ObjectStore, Objm } from "@nats-io/obj";
import type { Store } from "./store.ts";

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
    return new Blobs(store, await outages.waitOut(() => new Objm(client).create("STINT_BLOBS", { replicas })));
  }

  /** Names the blob after its owner and its content, so that storing it twice is harmless. */
  async put(owner: string, bytes: Uint8Array): Promise<string> {
    const name = `${owner}/${createHash("sha256").update(bytes).digest("hex")}`;
    await this.#store.outages.waitOut(async () => {
      // A second put would delete the chunks from under a reader of the first.
      if (!(await this.#objects.info(name))) await this.#objects.putBlob({ name }, bytes);
    });
    return name;
  }

  async get(name: string): Promise<Uint8Array> {
    const bytes = await this.#store.outages.waitOut(() => this.#objects.getBlob(name));
    if (!bytes) throw new Error(`The blob ${name} is missing from the object store. Restore the store from a backup.`);
    return bytes;
  }
}
