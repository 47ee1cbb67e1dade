import { createReadStream } from "node:fs";
import { pipeline } from "node:stream";
import { createGunzip } from "node:zlib";
import { z } from "zod";
import { messageOf, StintError } from "../../schemas/errors.ts";
import { Count, Timestamp } from "../../schemas/names.ts";
import { ParkedEvent } from "../nats/parking.ts";

// An archive is one gzip stream of records. Each is two lengths, a head in JSON, and a body of raw bytes.

export const ARCHIVE_FORMAT = "stint-backup-1";
const LENGTHS_BYTES = 8;
const MAX_HEAD_BYTES = 2 ** 20;

/** Relative to the home, with one character for each byte, since a file's name need not be UTF-8. */
const HomePath = z.string().refine((path) => path.split("/").every((name) => !["", ".", ".."].includes(name)));

const Start = z.object({
  record: z.literal("start"),
  format: z.literal(ARCHIVE_FORMAT),
  takenAt: Timestamp,
  home: z.string(),
  partitions: z.int().positive(),
});
export type Start = z.infer<typeof Start>;

const Head = z.discriminatedUnion("record", [
  Start,
  z.object({ record: z.literal("secret"), name: z.string() }),
  z.object({ record: z.literal("commit"), partition: Count, seq: Count, subject: z.string() }),
  z.object({ record: z.literal("event"), seq: Count, subject: z.string() }),
  z.object({ record: z.literal("blob"), name: z.string() }),
  z.object({ record: z.literal("checkpoint"), reader: z.string(), partition: Count, seq: Count }),
  z.object({ record: z.literal("queue"), service: z.string(), subjects: z.array(z.string()), doneSeq: Count }),
  z.object({ record: z.literal("parked"), event: ParkedEvent }),
  z.object({ record: z.literal("folder"), path: HomePath, mode: Count }),
  z.object({ record: z.literal("link"), path: HomePath, target: z.string() }),
  z.object({ record: z.literal("file"), path: HomePath, mode: Count, modifiedMs: z.number() }),
  /** The next bytes of the file before it. */
  z.object({ record: z.literal("bytes") }),
  z.object({ record: z.literal("end") }),
]);
export type Entry = z.infer<typeof Head> & { body?: Uint8Array };
export type ReadEntry = Entry & { body: Buffer };

export function encodeEntry({ body = new Uint8Array(), ...head }: Entry): Buffer {
  const json = Buffer.from(JSON.stringify(head));
  const lengths = Buffer.alloc(LENGTHS_BYTES);
  lengths.writeUInt32BE(json.length);
  lengths.writeUInt32BE(body.length, 4);
  return Buffer.concat([lengths, json, body]);
}

export async function* readArchive(path: string): AsyncGenerator<ReadEntry> {
  let chunks: Buffer[] = [];
  let [held, needed] = [0, LENGTHS_BYTES];
  // A failure of either stream comes out of the loop.
  for await (const chunk of pipeline(createReadStream(path), createGunzip(), () => {}) as AsyncIterable<Buffer>) {
    chunks.push(chunk);
    if ((held += chunk.length) < needed) continue;
    let rest = Buffer.concat(chunks);
    for (needed = sizeOfFirst(rest); rest.length >= needed; needed = sizeOfFirst(rest)) {
      const bodyAt = LENGTHS_BYTES + rest.readUInt32BE();
      const head = Head.safeParse(JSON.parse(rest.toString("utf8", LENGTHS_BYTES, bodyAt)));
      if (!head.success) throw new Error("it has a record that this version does not know");
      yield { ...head.data, body: rest.subarray(bodyAt, needed) };
      rest = rest.subarray(needed);
    }
    [chunks, held] = [[rest], rest.length];
  }
}

function sizeOfFirst(records: Buffer): number {
  if (records.length < LENGTHS_BYTES) return LENGTHS_BYTES;
  if (records.readUInt32BE() > MAX_HEAD_BYTES) throw new Error("it holds something else");
  return LENGTHS_BYTES + records.readUInt32BE() + records.readUInt32BE(4);
}

/** Reads all of it, because gzip's checksum comes last. */
export async function checkArchive(path: string): Promise<Start> {
  try {
    let [first, last]: (Entry | undefined)[] = [];
    for await (last of readArchive(path)) first ??= last;
    if (first?.record === "start" && last?.record === "end") return first;
    throw new Error("its start or its end is missing");
  } catch (cause) {
    const message = `Cannot read ${path} as a whole Stint backup (${messageOf(cause)}). Nothing was restored. Use another copy.`;
    throw new StintError("invalid", "backup_damaged", message, { cause });
  }
}
