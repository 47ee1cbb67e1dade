import {
  type FilePatch,
  type Hunk,
  hunkLineOf,
  patchError,
  significantLines,
  startOfRange,
  unexpectedLine,
} from "./patch.ts";

const ACTIONS: Record<string, FilePatch["action"]> = { Add: "add", Update: "update", Delete: "delete" };

export const isEnvelopeStart = (line: string): boolean => line.trimEnd() === "*** Begin Patch";

/** Parses the format that OpenAI's models write, from `*** Begin Patch` to `*** End Patch`. */
export function parseEnvelope(lines: readonly string[]): FilePatch[] {
  const files: FilePatch[] = [];
  let inside = false;
  for (const [line, index] of significantLines(lines, (at) => /^(\*\*\* |@@)/.test(lines[at] ?? ""))) {
    if (isEnvelopeStart(line)) inside = true;
    else if (line.trimEnd() === "*** End Patch") inside = false;
    else if (inside || line.startsWith("*** ")) {
      if (!inside || !takeLine(line, files)) throw unexpectedLine(line, index);
    }
  }
  if (inside) throw patchError("The patch has no *** End Patch line, so it may have been cut off. Send all of it.");
  return files;
}

/** False when the line makes no sense where it is. */
function takeLine(line: string, files: FilePatch[]): boolean {
  const [, verb = "", path = ""] = /^\*\*\* (\w+) File: (.+)/.exec(line) ?? [];
  const action = ACTIONS[verb];
  if (action) return files.push({ action, path: path.trim(), hunks: [] }) > 0;

  const file = files.at(-1);
  if (!file || file.action === "delete") return false;
  if (file.action === "add") {
    if (line !== "" && !line.startsWith("+")) return false;
    currentHunk(file).lines.push({ kind: "+", text: line.slice(1) });
  } else if (line.startsWith("*** Move to: ")) {
    file.moveTo = line.slice("*** Move to: ".length).trim();
  } else if (line.trimEnd() === "*** End of File") {
    currentHunk(file).atEnd = true;
  } else if (line.startsWith("@@")) {
    if (currentHunk(file).lines.length > 0) file.hunks.push({ lines: [], anchors: [] });
    const near = startOfRange(line);
    const anchor = line.slice(2).trim();
    if (near !== undefined) currentHunk(file).near = near;
    else if (anchor !== "") currentHunk(file).anchors.push(anchor);
  } else {
    const hunkLine = hunkLineOf(line);
    if (!hunkLine) return false;
    currentHunk(file).lines.push(hunkLine);
  }
  return true;
}

function currentHunk({ hunks }: FilePatch): Hunk {
  return (hunks[Math.max(0, hunks.length - 1)] ??= { lines: [], anchors: [] });
}
