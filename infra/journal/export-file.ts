import { hash } from "node:crypto";
import { createReadStream } from "node:fs";
import { createInterface } from "node:readline";
import { z } from "zod";
import { messageOf, StintError } from "../../schemas/errors.ts";
import type { RunEvent } from "../../schemas/events/run.ts";
import { EXPORT_VERSION, ExportRecord } from "../../schemas/replay.ts";
import { parseData } from "./commit.ts";

// An export is JSON Lines. Each line starts with a check over the rest of it and the check before, so a line that
// is changed, lost, doubled or moved shows where it is. That finds accidents: it is no signature.

const CHECK_CHARS = 16;
const OPENING = '{"check":"';
const REST_AT = OPENING.length + CHECK_CHARS + '",'.length;

function checkOf(previous: string, rest: string): string {
  return hash("sha256", previous + rest).slice(0, CHECK_CHARS);
}

export async function* exportLines(records: AsyncIterable<ExportRecord> | ExportRecord[]): AsyncGenerator<string> {
  let check = "";
  for await (const record of records) {
    // Some readers take these two for the end of a line.
    const rest = JSON.stringify(record).slice(1).replaceAll("\u2028", "\\u2028").replaceAll("\u2029", "\\u2029");
    check = checkOf(check, rest);
    yield `${OPENING}${check}",${rest}\n`;
  }
}

export interface Export {
  /** The first run of the chain. */
  runId: string;
  commits: Map<string, { seq: number; events: RunEvent[] }[]>;
}

/** Reads the journals in an export, and refuses one that is not whole with the place of the damage. */
export async function readExport(path: string): Promise<Export> {
  const read: Export = { runId: "", commits: new Map() };
  const place = { line: 0, bytes: 0, after: "" };
  const refuse = (problem: string): never => {
    const where = `line ${place.line} (byte ${place.bytes}${place.after})`;
    throw new StintError(
      "invalid",
      "export_damaged",
      `${path} is damaged at ${where}: ${problem}. Export the run again.`,
    );
  };
  let [check, hasEnded] = ["", false];
  for await (const line of linesOf(path)) {
    if (++place.line === 1 && !line.startsWith(OPENING)) throw notAnExport(path);
    if (hasEnded && line === "") continue;
    if (hasEnded) refuse("there is more after its end");
    check = checkOf(check, line.slice(REST_AT));
    if (!line.startsWith(`${OPENING}${check}",`)) refuse("the line is cut or changed, or one before it is missing");

    const record = parseRecord(line, `${path}, line ${place.line}`);
    if (record.record === "header") read.runId = record.runId;
    if (record.record === "commit") {
      const commits = read.commits.getOrInsert(record.runId, []);
      if (record.seq <= (commits.at(-1)?.seq ?? 0)) refuse("the commit is out of order");
      commits.push({ seq: record.seq, events: record.events as RunEvent[] });
      place.after = `, after commit ${commits.length} of ${record.runId}`;
    }
    hasEnded = record.record === "end";
    place.bytes += Buffer.byteLength(line) + 1;
  }
  if (place.line++ === 0) throw notAnExport(path);
  return hasEnded ? read : refuse("the rest is cut off");
}

async function* linesOf(path: string): AsyncGenerator<string> {
  const input = createReadStream(path);
  try {
    yield* createInterface({ input, crlfDelay: Infinity });
  } catch (cause) {
    const message = `Cannot read ${path} (${messageOf(cause)}). Name a run, or a file from stint export.`;
    throw new StintError("notFound", "export_unreadable", message, { cause });
  } finally {
    input.destroy();
  }
}

/** The line is whole, so what cannot be understood in it comes from another release. */
function parseRecord(line: string, place: string): ExportRecord {
  try {
    const record = ExportRecord.parse(JSON.parse(line));
    if (record.record === "header" && record.version > EXPORT_VERSION)
      throw new Error(`Stint ${record.stint} wrote it in a newer format. Upgrade this one.`);
    if (record.record === "commit")
      for (const event of record.events) event.data = parseData("run", event.type, event.data);
    return record;
  } catch (cause) {
    const problem = cause instanceof z.ZodError ? z.prettifyError(cause).replace(/\s+/g, " ") : messageOf(cause);
    throw new StintError("invalid", "export_unsupported", `Cannot read ${place}: ${problem}`, { cause });
  }
}

function notAnExport(path: string): StintError {
  return new StintError(
    "invalid",
    "export_damaged",
    `${path} is not an export, or is damaged at line 1 (byte 0). Write one with: stint export RUN`,
  );
}
