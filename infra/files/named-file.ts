import { readFileSync } from "node:fs";
import { messageOf, StintError } from "../../schemas/errors.ts";

/** Reads a file that a setting names, and says which setting when it cannot. */
export function readNamedFile(setting: string, path: string): Buffer {
  try {
    return readFileSync(path);
  } catch (cause) {
    const message = `Cannot read the file that ${setting} names (${messageOf(cause)}). Give the full path of a file that this user can read.`;
    throw new StintError("invalid", "file_unreadable", message, { cause });
  }
}
