import { StintError } from "../../../../schemas/errors.ts";

export interface HunkLine {
  kind: " " | "-" | "+";
  text: string;
}

export interface Hunk {
  lines: HunkLine[];
  /** Lines that come before the hunk, in order, such as the heads of its class and its method. */
  anchors: string[];
  /** The index of the line where a unified diff says that it starts. Models often get it wrong. */
  near?: number;
  atEnd?: boolean;
  /** Set when the patch says whether the file ends in a newline. */
  finalNewline?: boolean;
}

export interface FilePatch {
  action: "add" | "update" | "delete";
  path: string;
  moveTo?: string;
  executable?: boolean;
  hunks: Hunk[];
}

export function patchError(message: string): StintError {
  return new StintError("invalid", "bad_patch", message);
}

export function unexpectedLine(line: string, index: number): StintError {
  const shown = JSON.stringify(line.slice(0, 80));
  return patchError(
    `Line ${index + 1} of the patch, ${shown}, does not belong there. In a hunk, start each line with a space, - or +.`,
  );
}

/** An empty line counts as empty context, since the space before it is often lost. */
export function hunkLineOf(line: string): HunkLine | undefined {
  const kind = line[0] ?? " ";
  return kind === " " || kind === "-" || kind === "+" ? { kind, text: line.slice(1) } : undefined;
}

/** The lines of a patch, without the empty ones that only set a hunk apart from what `isHeader` finds after it. */
export function* significantLines(
  lines: readonly string[],
  isHeader: (index: number) => boolean,
): Generator<[line: string, index: number]> {
  let emptySince: number | undefined;
  for (const [index, line] of lines.entries()) {
    if (line === "") {
      emptySince ??= index;
      continue;
    }
    if (emptySince !== undefined && !isHeader(index)) for (let at = emptySince; at < index; at++) yield ["", at];
    emptySince = undefined;
    yield [line, index];
  }
}

/** The index of the first old line in a header such as `@@ -12,3 +12,4 @@`. An empty range names the line before. */
export function startOfRange(header: string): number | undefined {
  const [, start, count] = /^@@ -(\d+)(?:,(\d+))? \+/.exec(header) ?? [];
  return start === undefined ? undefined : Math.max(0, Number(start) - (count === "0" ? 0 : 1));
}
