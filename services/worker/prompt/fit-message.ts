import { writeFile } from "node:fs/promises";
import { cutMiddle } from "../../../machines/text/cut.ts";
import { createScratchDir, newScratchPath } from "../tools/output/scratch.ts";

/** A message that is too long becomes its two ends, and the path of a file with all of it. */
export async function fitMessage(text: string, maxChars: number, scratchDir: string): Promise<string> {
  if (text.length <= maxChars) return text;
  await createScratchDir(scratchDir);
  const path = newScratchPath(scratchDir, "message", ".txt");
  await writeFile(path, text, { flag: "wx" });
  return `${cutMiddle(text, maxChars)}\n[full output: ${path}]`;
}
