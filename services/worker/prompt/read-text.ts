import { isUtf8 } from "node:buffer";
import { withRegularFile } from "../tools/files/regular-file.ts";
import { resolveInside } from "../tools/files/resolve-inside.ts";

const MAX_BYTES = 1024 * 1024;

/** A file of the project as text with plain line ends. An agent may have put anything there, such as a link to a secret. */
export async function readTextInside(root: string, path: string): Promise<string> {
  const real = await resolveInside(path, { workdir: root, scratchDir: root });
  return withRegularFile(real, path, async (file, { size }) => {
    if (size > MAX_BYTES) throw new Error("it is larger than 1 MiB.");
    const bytes = await file.readFile();
    // UTF-16 without a mark passes for UTF-8 that is full of NULs.
    if (!isUtf8(bytes) || bytes.includes(0)) throw new Error("it is not UTF-8 text. Save it as UTF-8.");
    return new TextDecoder().decode(bytes).replace(/\r\n?/g, "\n");
  });
}
