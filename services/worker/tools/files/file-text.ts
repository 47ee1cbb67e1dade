// Edits work on byte strings, which have one character for each byte of the file. Decoding the file as UTF-8 and
// writing it back would change every byte that is not.
import { isUtf8 } from "node:buffer";
import { StintError } from "../../../../schemas/errors.ts";
import { withRegularFile } from "./regular-file.ts";

const MAX_EDIT_BYTES = 16 * 1024 * 1024;

export const BOM = "\xef\xbb\xbf";

export const toBuffer = (byteString: string): Buffer => Buffer.from(byteString, "latin1");

export function refuseUtf16(start: Buffer, name: string): void {
  if (!["fffe", "feff"].includes(start.toString("hex", 0, 2))) return;
  throw new StintError("invalid", "utf16_file", `${name} is UTF-16 text. Convert it to UTF-8 first, with iconv.`);
}

export function readByteString(realPath: string, name: string): Promise<string> {
  return withRegularFile(realPath, name, async (file, { size }) => {
    if (size > MAX_EDIT_BYTES) {
      const message = `${name} has ${size} bytes, and the limit for changing a file is ${MAX_EDIT_BYTES}. Use a command.`;
      throw new StintError("invalid", "file_too_large", message);
    }
    return (await file.readFile()).toString("latin1");
  });
}

/** Refuses a change that would mix two encodings in one file, or that names characters the file cannot have. */
export function refuseMixedEncoding(content: string, modelText: string, name: string): void {
  refuseUtf16(toBuffer(content.slice(0, 2)), name);
  if (!/\P{ASCII}/u.test(modelText)) return;
  const bytes = toBuffer(content);
  // A file with UTF-8 characters and a few damaged ones is still a UTF-8 file.
  if (isUtf8(bytes) || (!modelText.includes("\uFFFD") && isMostlyUtf8(bytes.toString()))) return;
  const message = `${name} is not valid UTF-8, so only ASCII can be matched or added. Keep to that, or use iconv.`;
  throw new StintError("invalid", "not_utf8", message);
}

function isMostlyUtf8(decoded: string): boolean {
  const beyondAscii = decoded.replace(/\p{ASCII}+/gu, "");
  return beyondAscii.replaceAll("\uFFFD", "").length > beyondAscii.length / 2;
}
