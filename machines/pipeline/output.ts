const FENCED = /^```\w*\r?\n([^]*?)^```/gm;
/** Deeper values would overflow the stack of whatever walks them. */
const MAX_DEPTH = 100;

export function isTooDeep(value: unknown, depth = 0): boolean {
  if (typeof value !== "object" || value === null) return false;
  return depth >= MAX_DEPTH || Object.values(value).some((each) => isTooDeep(each, depth + 1));
}

/** The JSON in an answer: all of it, its last fenced block, or its last line. */
export function jsonIn(answer: string): unknown {
  const text = answer.trim();
  for (const candidate of [
    text,
    [...text.matchAll(FENCED)].at(-1)?.[1] ?? "",
    text.slice(text.lastIndexOf("\n") + 1),
  ]) {
    try {
      const value: unknown = JSON.parse(candidate);
      return isTooDeep(value) ? undefined : value;
    } catch {
      // Most answers are prose.
    }
  }
  return undefined;
}
