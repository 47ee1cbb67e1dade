import type { FileHandle } from "node:fs/promises";
import { isContinuationByte } from "../../../../machines/text/cut.ts";
import { startOfPartialSecret } from "../output/redact.ts";

const NEWLINE = 10;
const SCAN_BYTES = 1024 * 1024;

/** Both count from 1. The column is in bytes. */
export interface Place {
  line: number;
  column: number;
}

export async function readAt(file: FileHandle, position: number, maxBytes: number): Promise<Buffer> {
  const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(maxBytes), 0, maxBytes, position);
  return buffer.subarray(0, bytesRead);
}

/** The position of a place in the file, or the last place that the file has if it lacks that one. */
export async function seek(
  file: FileHandle,
  target: Place,
  signal: AbortSignal,
): Promise<{ position: number } | { last: Place }> {
  if (target.line === 1 && target.column === 1) return { position: 0 };
  const buffer = Buffer.allocUnsafe(SCAN_BYTES);
  let line = 1;
  let lineStart = 0;
  for (let position = 0; ;) {
    signal.throwIfAborted();
    const { bytesRead } = await file.read(buffer, 0, SCAN_BYTES, position);
    if (bytesRead === 0)
      return { last: { line: lineStart === position ? line - 1 : line, column: position - lineStart } };
    const chunk = buffer.subarray(0, bytesRead);
    let from = 0;
    if (line < target.line && chunk.includes(NEWLINE)) {
      // With short lines this loop is many times faster than a call to indexOf for each.
      for (let index = 0; index < bytesRead && line < target.line; index++) {
        if (chunk[index] !== NEWLINE) continue;
        line++;
        from = index + 1;
      }
      lineStart = position + from;
    }
    if (line === target.line) {
      const wanted = lineStart + target.column - 1;
      const lineEnd = chunk.indexOf(NEWLINE, from);
      if (lineEnd >= 0 && position + lineEnd < wanted)
        return { last: { line, column: position + lineEnd - lineStart } };
      if (wanted < position + bytesRead) return { position: wanted };
    }
    position += bytesRead;
  }
}

export interface PageLimits {
  maxBytes: number;
  maxLines: number;
  /** A page does not end inside one, since its halves would not be recognised. */
  secrets: readonly string[];
}

/** Whole lines from the start of `bytes`, or a part of the first if it is too long, and the place that follows. */
export function pageOf(
  bytes: Buffer,
  from: Place,
  { maxBytes, maxLines, secrets }: PageLimits,
): { page: Buffer; next: Place } {
  let end = 0;
  let lines = 0;
  while (lines < maxLines && end < bytes.length) {
    const lineEnd = bytes.indexOf(NEWLINE, end) + 1 || bytes.length;
    if (lineEnd > maxBytes) break;
    end = lineEnd;
    lines++;
  }
  if (lines > 0 || bytes.length === 0)
    return { page: bytes.subarray(0, end), next: { line: from.line + lines, column: 1 } };

  end = maxBytes;
  while (end > maxBytes - 3 && isContinuationByte(bytes[end])) end--;
  end = startOfPartialSecret(bytes.subarray(0, end), secrets) || end;
  return { page: bytes.subarray(0, end), next: { line: from.line, column: from.column + end } };
}
