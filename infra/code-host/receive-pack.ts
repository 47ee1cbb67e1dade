import type { RefUpdate } from "../../schemas/code-host.ts";
import { StintError } from "../../schemas/errors.ts";

// A push is a list of commands in git's pkt-line format, a flush, and then the pack. See gitprotocol-pack(5).

const MAX_REFS = 1000;
const MAX_LIST_BYTES = 1024 * 1024;
const MAX_REASON_CHARS = 900;
const FLUSH = "0000";

const ID = "[0-9a-f]{40}(?:[0-9a-f]{24})?";
const SHALLOW = new RegExp(`^shallow ${ID}\\n?$`);
const COMMAND = new RegExp(`^(${ID}) (${ID}) (refs/[^\\s\\p{C}\\uFFFD]{1,500})(?:\\0([ -~]*))?\\n?$`, "u");

export interface PushRequest {
  updates: RefUpdate[];
  capabilities: string[];
  /** The whole request, byte for byte. The pack is read only as this is. */
  body: AsyncIterable<Buffer>;
}

/** Refuses what it cannot read exactly, so that the host never acts on a command that the rules did not see. */
export async function readPush(request: AsyncIterable<Buffer>): Promise<PushRequest> {
  const chunks = request[Symbol.asyncIterator]();
  let [head, at] = [Buffer.alloc(0), 0];
  async function take(bytes: number): Promise<string> {
    while (head.length < at + bytes) {
      const next = await chunks.next();
      if (next.done) refuse("The push ends in its list of refs. Push again.");
      head = Buffer.concat([head, next.value]);
    }
    return head.toString("utf8", at, (at += bytes));
  }

  const [updates, capabilities] = [new Array<RefUpdate>(), new Array<string>()];
  for (let length = await take(4); length !== FLUSH; length = await take(4)) {
    if (!/^(?!000[1-4])[0-9a-f]{4}$/.test(length)) refuse("The push is not in git's format. Push with git.");
    const line = await take(Number.parseInt(length, 16) - 4);
    const [, from, to, ref, wanted = ""] = COMMAND.exec(line) ?? [];
    if (from && to && ref) updates.push({ ref, from, to });
    else if (!SHALLOW.test(line)) refuse("The push is signed, or names a ref that cannot be shown. Push plainly.");
    if (updates.length === 1) capabilities.push(...wanted.split(" "));
    if (updates.length > MAX_REFS || at > MAX_LIST_BYTES)
      refuse(`A push may have ${MAX_REFS} refs. Push fewer at once.`);
  }

  async function* body(): AsyncIterable<Buffer> {
    yield head;
    yield* { [Symbol.asyncIterator]: () => chunks };
  }
  return { updates, capabilities, body: body() };
}

/** The report by which git shows each ref as "remote rejected", with the reason. */
export function rejectionOf({ updates, capabilities }: PushRequest, reason: string): string {
  const why = reason
    .replaceAll(/[\s\p{C}]+/gu, " ")
    .slice(0, MAX_REASON_CHARS)
    .toWellFormed();
  const report = [...["unpack ok\n", ...updates.map(({ ref }) => `ng ${ref} ${why}\n`)].map(packet), FLUSH];
  if (!capabilities.includes("side-band-64k")) return report.join("");
  return report.map((piece) => packet(`\u0001${piece}`)).join("") + FLUSH;
}

function packet(text: string): string {
  return (Buffer.byteLength(text) + 4).toString(16).padStart(4, "0") + text;
}

function refuse(message: string): never {
  throw new StintError("invalid", "push_unreadable", message);
}
