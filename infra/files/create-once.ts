import { linkSync, readFileSync, rmSync, writeFileSync } from "node:fs";

/** Makes a private file, whole, unless it exists, and returns what it holds. Of several racing processes the first wins. */
export function createOnce(path: string, content: string): string {
  const draft = `${path}.${process.pid}`;
  for (;;) {
    try {
      return readFileSync(path, "utf8");
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
    }
    writeFileSync(draft, content, { mode: 0o600, flush: true });
    try {
      linkSync(draft, path);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
    } finally {
      rmSync(draft);
    }
  }
}
