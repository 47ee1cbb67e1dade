import type { FileHandle } from "node:fs/promises";
import { z } from "zod";
import { looksBinary, showNul } from "../../../machines/text/binary.ts";
import { StintError } from "../../../schemas/errors.ts";
import { refuseUtf16 } from "./files/file-text.ts";
import { PathInput } from "./files/path-input.ts";
import { type Place, pageOf, readAt, seek } from "./files/read-page.ts";
import { withRegularFile } from "./files/regular-file.ts";
import { resolveInside } from "./files/resolve-inside.ts";
import { oversizeNote } from "./output/attachments.ts";
import { imageTypeOf } from "./output/image.ts";
import { type ToolContext, type ToolReply, defineTool } from "./tool.ts";

const SNIFF_BYTES = 4100;

/** Room for the note that says how to go on. */
const NOTE_CHARS = 120;

const Input = z.strictObject({
  path: PathInput,
  // Models that count from 0 mean the start as well.
  offset: z.int().min(0).optional().describe("The first line to show, counted from 1."),
  limit: z.int().min(1).optional().describe("The most lines to show."),
  column: z.int().min(1).optional().describe("The byte of the first line to start at, for a very long line."),
});
type Input = z.infer<typeof Input>;

export const read = defineTool({
  name: "read",
  description: "Read a text file, or look at an image. A long file comes in pages, and each says how to go on.",
  input: Input,
  readOnly: true,
  async run(input, context) {
    const { path } = input;
    return withRegularFile(await resolveInside(path, context), path, async (file, { size }) => {
      if (size === 0) return "(empty file)";
      const start = await readAt(file, 0, SNIFF_BYTES);
      refuseUtf16(start, path);
      const text = start.toString();
      // Text can start like an image, as with the letters GIF, but no image is clean text.
      if (/[\0\uFFFD]/.test(text) && (await imageTypeOf(start))) {
        const oversize = oversizeNote(path, size, context);
        if (oversize) return { notes: [oversize], isError: true };
        return { images: [{ name: path, bytes: await readAt(file, 0, size) }] };
      }
      if (looksBinary(text)) {
        throw new StintError("invalid", "binary_file", `${path} is binary (${size} bytes). Look at it with a command.`);
      }
      return readText(file, size, input, context);
    });
  },
});

async function readText(file: FileHandle, size: number, input: Input, context: ToolContext): Promise<ToolReply> {
  const from: Place = { line: input.offset || 1, column: input.column ?? 1 };
  const found = await seek(file, from, context.signal);
  if ("last" in found) {
    const { line, column } = found.last;
    const message =
      line < from.line
        ? `${input.path} ends at line ${line}. Give a lower offset.`
        : `Line ${line} of ${input.path} has ${column} bytes. Give a lower column.`;
    throw new StintError("invalid", "past_end", message);
  }

  // A byte gives at most one character, so a page is never cut again.
  const maxBytes = Math.max(NOTE_CHARS / 2, context.maxResultChars - NOTE_CHARS);
  const bytes = await readAt(file, found.position, maxBytes + 1);
  const { page, next } = pageOf(bytes, from, { maxBytes, maxLines: input.limit ?? Infinity, secrets: context.secrets });
  const output = showNul(new TextDecoder("utf-8", { ignoreBOM: found.position > 0 }).decode(page));
  const left = size - found.position - page.length;
  if (left <= 0) return { output };
  const note =
    next.column > 1
      ? `[line ${next.line} goes on; ${left} bytes are left. Continue with offset=${next.line} column=${next.column}]`
      : `[lines ${from.line}-${next.line - 1}; ${left} bytes are left. Continue with offset=${next.line}]`;
  return { output, notes: [note] };
}
