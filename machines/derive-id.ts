import { hash } from "node:crypto";

/** The same parts always give the same id, so a reaction that runs twice creates one thing. */
export function deriveId(prefix: string, ...parts: string[]): string {
  return `${prefix}_${hash("sha256", JSON.stringify(parts)).slice(0, 16)}`;
}
