import { toText, toBytes } from "../../../../infra/files/byte-string.ts";
import { BOM } from "../files/file-text.ts";
import { type Hunk, patchError } from "./patch.ts";

const isBlank = (character: string | undefined): boolean => character === " " || character === "\t";

/** `String.trimEnd` would also take 0xA0, which in a byte string is a part of a character. */
function trimEnd(line: string): string {
  let end = line.length;
  while (isBlank(line[end - 1])) end--;
  return line.slice(0, end);
}
const trim = (line: string): string => trimEnd(line).replace(/^[ \t]+/, "");
const withoutBom = (text: string): string => (text.startsWith(BOM) ? text.slice(BOM.length) : text);
const withoutEnding = (line: string): string =>
  line.slice(0, line.endsWith("\r\n") ? -2 : line.endsWith("\n") ? -1 : undefined);

/** Ways to compare lines, the strictest first. Indentation must match, since the added lines bring their own. */
const COMPARISONS = [(line: string): string => line, trimEnd];

interface Placed {
  hunk: Hunk;
  start: number;
  length: number;
  /** Tests another place, if nothing in the patch would choose between the two. */
  alsoFits?: ((at: number) => boolean) | undefined;
}

/** Applies hunks to a byte string. Lines that they do not change keep their bytes, and new ones follow their endings. */
export function applyHunks(content: string, hunks: readonly Hunk[], name: string): string {
  const body = withoutBom(content);
  const lines: string[] = body.match(/[^\n]*\n|[^\n]+/g) ?? [];
  const placed = placeHunks(lines.map(withoutEnding), hunks, name);

  const endingOf = (index: number): string => (lines[index]?.endsWith("\r\n") ? "\r\n" : "\n");
  const lacksNewline = body !== "" && !body.endsWith("\n");
  if (lacksNewline) lines[lines.length - 1] += endingOf(lines.length - 2);

  const parts: string[] = [];
  let next = 0;
  for (const { hunk, start } of placed) {
    parts.push(lines.slice(next, start).join(""));
    next = start;
    let removedEndings: string[] = [];
    for (const { kind, text } of hunk.lines) {
      if (kind === "+")
        parts.push(withoutBom(toBytes(text)) + (removedEndings.shift() ?? endingOf(Math.max(0, next - 1))));
      else if (kind === "-") removedEndings.push(endingOf(next++));
      else {
        parts.push(lines[next++] ?? "");
        removedEndings = [];
      }
    }
  }
  const result = parts.join("") + lines.slice(next).join("");
  const finalNewline = hunks.at(-1)?.finalNewline ?? !lacksNewline;
  return content.slice(0, content.length - body.length) + (finalNewline ? result : withoutEnding(result));
}

function placeHunks(lines: readonly string[], hunks: readonly Hunk[], name: string): Placed[] {
  const placed: Placed[] = [];
  let from = 0;
  let drift = 0;
  for (const [index, hunk] of hunks.entries()) {
    const found = placeHunk(lines, hunk, from, drift);
    if (typeof found === "string") throw patchError(`Hunk ${index + 1} of ${name} does not apply: ${found}`);
    placed.push(found);
    from = found.start + found.length;
    if (hunk.near !== undefined) drift = found.start - hunk.near;
  }
  for (const [index, { start, length, alsoFits }] of placed.entries()) {
    // The order of the hunks rules out any place past the next one.
    const last = (placed[index + 1]?.start ?? lines.length) - length;
    const rival = alsoFits && nearest(alsoFits, start + 1, start + 1, last);
    if (rival === undefined) continue;
    const places = `line ${start + 1} and at line ${rival + 1}`;
    throw patchError(`Hunk ${index + 1} of ${name} fits at ${places}. Add more of the lines around it.`);
  }
  return placed;
}

/** Returns the place of a hunk at or after the line `from`, or why it has none. */
function placeHunk(lines: readonly string[], hunk: Hunk, from: number, drift: number): Placed | string {
  let first = from;
  let afterAnchor: number | undefined;
  for (const anchor of hunk.anchors) {
    first = findAnchor(lines, toBytes(anchor), afterAnchor ?? from);
    if (first < 0) return `the line ${JSON.stringify(anchor)} is not in the file. After @@, copy a whole line.`;
    afterAnchor = first + 1;
    first = Math.max(first, from);
  }

  const old = hunk.lines.filter(({ kind }) => kind !== "+").map(({ text }) => withoutBom(toBytes(text)));
  const last = lines.length - old.length;
  const near = hunk.near === undefined ? undefined : Math.max(first, Math.min(last, hunk.near + drift));
  if (old.length === 0) {
    return { hunk, start: hunk.atEnd ? last : (near ?? Math.max(first, afterAnchor ?? last)), length: 0 };
  }

  for (const normal of COMPARISONS) {
    const wanted = old.map(normal);
    const fits = (at: number): boolean =>
      at >= first && at <= last && wanted.every((line, offset) => normal(lines[at + offset] ?? "") === line);
    const start = hunk.atEnd ? (fits(last) ? last : undefined) : nearest(fits, near ?? first, first, last);
    if (start === undefined) continue;
    const isPinned = hunk.atEnd || hunk.anchors.length > 0 || near !== undefined;
    return { hunk, start, length: old.length, alsoFits: isPinned ? undefined : fits };
  }

  const present = new Set(lines.map(trimEnd));
  const absent = old.find((line) => !present.has(trimEnd(line)));
  return absent === undefined
    ? "its lines are not together in the file, in the order of the hunks. Read the file and try again."
    : `the line ${JSON.stringify(toText(absent).slice(0, 200))} is not in the file. Read it and try again.`;
}

/**
 * The first line from `from` on that is the anchor, or else starts with it. Failing that it is sought further up,
 * since two hunks in one function both name its head.
 */
function findAnchor(lines: readonly string[], anchor: string, from: number): number {
  for (const matches of [(line: string) => trim(line) === anchor, (line: string) => trim(line).startsWith(anchor)]) {
    const ahead = nearest((at) => matches(lines[at] ?? ""), from, from, lines.length - 1);
    const found = ahead ?? lines.findLastIndex(matches);
    if (found >= 0) return found;
  }
  return -1;
}

/** The index from `first` to `last` that fits and is closest to `target`. */
function nearest(fits: (at: number) => boolean, target: number, first: number, last: number): number | undefined {
  for (let distance = 0; target + distance <= last || target - distance >= first; distance++) {
    if (target + distance <= last && fits(target + distance)) return target + distance;
    if (distance > 0 && target - distance >= first && fits(target - distance)) return target - distance;
  }
  return undefined;
}
