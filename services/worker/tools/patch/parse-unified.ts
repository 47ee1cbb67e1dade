import { toText, toBytes } from "../../../../infra/files/byte-string.ts";
import {
  type FilePatch,
  type Hunk,
  hunkLineOf,
  patchError,
  significantLines,
  startOfRange,
  unexpectedLine,
} from "./patch.ts";

const NO_FILE = "/dev/null";
const UNSUPPORTED =
  /^(Binary files |GIT binary patch|copy from |(new file|new|deleted file) mode 1[26]0000|index \S+ 1[26]0000)/;

/** Parses a unified diff, from git or not. It goes by the lines and not by their counts, which models get wrong. */
export function parseUnified(lines: readonly string[]): FilePatch[] {
  const startsWith = (index: number, start: string): boolean => lines[index]?.startsWith(start) ?? false;
  // Without the third line, this could be a removed SQL comment and its replacement.
  const isFileHeader = (at: number): boolean =>
    startsWith(at, "--- ") && startsWith(at + 1, "+++ ") && startsWith(at + 2, "@@");
  const isHeader = (at: number): boolean => isFileHeader(at) || /^(@@|diff |Index: |```)/.test(lines[at] ?? "");

  const files: FilePatch[] = [];
  let file: FilePatch | undefined;
  let hunk: Hunk | undefined;
  let inGitHeader = false;
  for (const [line, index] of significantLines(lines, isHeader)) {
    if (isHeader(index)) hunk = undefined;
    if (UNSUPPORTED.test(line))
      throw patchError("The patch has a binary file, a copy or a link. Use git apply for it.");

    if (line.startsWith("diff --git ")) {
      files.push((file = { action: "update", path: pathInGitHeader(line), hunks: [] }));
      inGitHeader = true;
    } else if (isFileHeader(index)) {
      if (!file || !inGitHeader) files.push((file = { action: "update", path: "", hunks: [] }));
      takePaths(file, pathIn(line.slice(4)), pathIn(lines[index + 1]?.slice(4) ?? ""));
    } else if (line.startsWith("@@")) {
      if (!file) throw patchError("The patch has a hunk before any file. Start with --- a/PATH and +++ b/PATH.");
      file.hunks.push((hunk = { lines: [], anchors: [], near: startOfRange(line) }));
      inGitHeader = false;
    } else if (hunk) {
      if (!takeHunkLine(hunk, line)) throw unexpectedLine(line, index);
    } else if (line.startsWith("+") && !isFileHeader(index - 1)) {
      throw patchError(`Line ${index + 1} of the patch is in no hunk. Start each hunk with a line of @@.`);
    } else if (file && inGitHeader) {
      takeGitHeader(file, line);
    }
  }
  return files;
}

function takeHunkLine(hunk: Hunk, line: string): boolean {
  if (line.startsWith("\\")) {
    // "No newline at end of file" is about the line before it. The new side has one unless it says so too.
    hunk.finalNewline = hunk.lines.at(-1)?.kind === "-";
    hunk.atEnd = true;
    return true;
  }
  const hunkLine = hunkLineOf(line);
  if (hunkLine) hunk.lines.push(hunkLine);
  return hunkLine !== undefined;
}

function takeGitHeader(file: FilePatch, line: string): void {
  if (line.startsWith("new file mode ")) file.action = "add";
  if (line.startsWith("deleted file mode ")) file.action = "delete";
  if (/^new (file )?mode /.test(line)) file.executable = line.endsWith("755");
  if (line.startsWith("rename from ")) file.path = pathIn(line.slice("rename from ".length));
  if (line.startsWith("rename to ")) file.moveTo = pathIn(line.slice("rename to ".length));
}

function takePaths(file: FilePatch, oldPath: string, newPath: string): void {
  if (file.moveTo !== undefined) return;
  if (oldPath === NO_FILE) file.action = "add";
  if (newPath === NO_FILE) file.action = "delete";
  const hasPrefixes =
    (oldPath === NO_FILE || oldPath.startsWith("a/")) && (newPath === NO_FILE || newPath.startsWith("b/"));
  file.path = (newPath === NO_FILE ? oldPath : newPath).slice(hasPrefixes ? 2 : 0);
}

/** The two paths of `diff --git a/x b/x` are equal unless later lines name them, so the second half is the path. */
function pathInGitHeader(line: string): string {
  const paths = line.slice("diff --git ".length);
  return pathIn(paths.slice(Math.ceil(paths.length / 2))).replace(/^b\//, "");
}

/** Drops a time stamp, and undoes the quotes that git puts around a name with unusual characters. */
function pathIn(field: string): string {
  const [path = ""] = field.trim().split("\t");
  if (!path.startsWith('"')) return path;
  const unescaped = toBytes(path.slice(1, -1)).replace(/\\([0-7]{3}|.)/g, (_, code: string) =>
    code.length === 3 ? String.fromCharCode(Number.parseInt(code, 8)) : ({ t: "\t", n: "\n" }[code] ?? code),
  );
  return toText(unescaped);
}
