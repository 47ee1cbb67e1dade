import { lstat, readdir, rename } from "node:fs/promises";
import { extname, join } from "node:path";
import { abandonOnAbort } from "../../../../infra/async/abort.ts";
import { showNul } from "../../../../machines/text/binary.ts";
import { firstChars } from "../../../../machines/text/cut.ts";
import type { Attachment } from "../../../../schemas/conversation.ts";
import { messageOf } from "../../../../schemas/errors.ts";
import { withRegularFile } from "../files/regular-file.ts";
import { resolveInside } from "../files/resolve-inside.ts";
import type { CallContext, ToolReply } from "../tool.ts";
import { MAX_IMAGE_BYTES, inspectImage } from "./image.ts";
import { redact } from "./redact.ts";
import { newScratchPath } from "./scratch.ts";

// One result must fit in one request with room to spare.
const MAX_IMAGES_PER_CALL = 20;
const MAX_BYTES_PER_CALL = 16 * 1024 * 1024;

export interface Collected {
  attachments: Attachment[];
  /** One line for each file, sent or not. */
  notes: string[];
}

/** Each run has its own folder, so that runs of one chain that work at once do not take each other's images. */
export function attachDirOf({ scratchDir, processes }: CallContext): string {
  return join(scratchDir, `attach-${processes.owner.runId}`);
}

/** The note for a file that is too large to send, which therefore need not be read. */
export function oversizeNote(
  name: string,
  bytes: number,
  { settings }: Pick<CallContext, "settings">,
): string | undefined {
  const limit = [settings.max_attachment_bytes, MAX_IMAGE_BYTES].find((max) => bytes > max);
  return limit === undefined ? undefined : dropped(`${bytes} B > limit ${limit} B`, name);
}

const dropped = (reason: string, name: string): string => `[attachment dropped: ${reason} — ${name}]`;

/** Stores the images that a tool returned or left in `attachDir`. Never rejects. */
export async function collectAttachments(
  images: NonNullable<ToolReply["images"]>,
  attachDir: string | undefined,
  context: CallContext,
): Promise<Collected> {
  const collected: Collected = { attachments: [], notes: [] };
  const note = async (name: string, attempt: () => Promise<string>): Promise<void> => {
    collected.notes.push(await attempt().catch((error: unknown) => dropped(messageOf(error), name)));
  };
  for (const { name, bytes } of images) await note(name, () => attach(name, bytes, collected.attachments, context));
  if (attachDir === undefined) return collected;

  for (const name of await listFolder(attachDir)) {
    if (context.signal.aborted) break;
    await note(name, () => attachFile(attachDir, name, collected.attachments, context));
  }
  return collected;
}

/** Empty when a command has removed the folder, or put a symlink in its place. */
async function listFolder(folder: string): Promise<string[]> {
  try {
    const names = await readdir(folder);
    return names.length > 0 && (await lstat(folder)).isDirectory() ? names.sort() : [];
  } catch {
    return [];
  }
}

async function attachFile(folder: string, name: string, sent: Attachment[], context: CallContext): Promise<string> {
  // Moving it out of the folder first is what sends it only once, even across a crash.
  const kept = newScratchPath(context.scratchDir, "attachment", firstChars(extname(name), 16));
  await rename(join(folder, name), kept);
  const outcome = await withRegularFile(await resolveInside(kept, context), name, async (file, { size }) => {
    return oversizeNote(name, size, context) ?? attach(name, await file.readFile(), sent, context);
  });
  return `${outcome} (moved to ${kept})`;
}

async function attach(name: string, bytes: Uint8Array, sent: Attachment[], context: CallContext): Promise<string> {
  if (!context.settings.attachments) return dropped("attachments are off", name);
  const oversize = oversizeNote(name, bytes.length, context);
  if (oversize) return oversize;
  const totalBytes = sent.reduce((sum, attachment) => sum + attachment.bytes, bytes.length);
  if (sent.length === MAX_IMAGES_PER_CALL || totalBytes > MAX_BYTES_PER_CALL) return dropped("too many at once", name);
  const image = await inspectImage(bytes);
  if ("problem" in image) return dropped(image.problem, name);

  const blob = await abandonOnAbort(context.putBlob(bytes), context.signal, 0);
  sent.push({ name: showNul(redact(name, context.secrets)), mediaType: image.mediaType, bytes: bytes.length, blob });
  return `[attachment: ${name}]`;
}
