import { createHash } from "node:crypto";

/** The same parts always give the same id, so a reaction that runs twice creates one thing. */
export function deriveId(prefix: string, ...parts: string[]): string {
  return `${prefix}_${createHash("sha256").update(JSON.stringify(parts)).digest("hex").slice(0, 16)}`;
}
