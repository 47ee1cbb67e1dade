import stripAnsi from "strip-ansi";
import { looksBinary, showNul } from "../../../../machines/text/binary.ts";
import { type TextEnds, cutMiddle, joinEnds } from "../../../../machines/text/cut.ts";
import { reduceLines } from "../../../../machines/text/reduce.ts";
import type { ToolResult } from "../../../../schemas/conversation.ts";
import type { Captured } from "./capture.ts";
import { redact } from "./redact.ts";

/** Notes are not cut to fit a tiny limit, since they say how to get the rest. Only a flood of them is. */
const MIN_NOTE_CHARS = 600;

export interface Presentation {
  maxResultChars: number;
  maxRawChars: number;
  reduce: boolean;
  secrets: readonly string[];
}

type Text = string | TextEnds;

const cut = (text: Text, maxChars: number): string =>
  showNul(typeof text === "string" ? cutMiddle(text, maxChars) : joinEnds(text, maxChars));

/** Decides what the model sees and what the journal keeps. Whenever either is cut, the whole goes to a file. */
export async function presentResult(
  captured: Captured,
  notes: readonly string[],
  { maxResultChars, maxRawChars, reduce, secrets }: Presentation,
): Promise<Pick<ToolResult, "output" | "rawOutput" | "spillPath">> {
  const raw = captured.text;
  const maxNoteChars = Math.max(MIN_NOTE_CHARS, Math.floor(maxResultChars / 2));
  let footer = notes.length > 0 ? cut(redact(notes.join("\n"), secrets), maxNoteChars) : "";

  const binary = looksBinary(typeof raw === "string" ? raw : raw.head);
  const { text, lossy } = binary
    ? { text: `[binary output: ${captured.bytes} bytes]`, lossy: true }
    : reduce
      ? reduceShellOutput(raw, secrets)
      : { text: raw, lossy: false };

  const room = (): number => maxResultChars - (footer ? footer.length + 1 : 0);
  const fits = (whole: Text, maxChars: number): boolean =>
    typeof whole === "string" && whole.length <= Math.max(0, maxChars) && !whole.includes("\0");

  let spillPath: string | undefined;
  if (lossy || !fits(text, room()) || !fits(raw, maxRawChars)) {
    const file = await captured.save();
    if (file.failure === undefined) spillPath = file.path;
    footer = joinLines(footer, whereTheRestIs(file, binary));
  }

  const body = binary ? cut(text, Infinity) : cut(text, Math.max(0, room()));
  const rawOutput = binary ? body : cut(raw, maxRawChars);
  return {
    output: joinLines(body, footer) || "(no output)",
    ...(rawOutput !== body && { rawOutput }),
    ...(spillPath !== undefined && { spillPath }),
  };
}

function reduceShellOutput(raw: Text, secrets: readonly string[]): { text: Text; lossy: boolean } {
  // A secret with a colour code inside it is whole again once that is stripped.
  const reduce = (text: string): ReturnType<typeof reduceLines> => reduceLines(redact(stripAnsi(text), secrets));
  if (typeof raw === "string") return reduce(raw);
  return { text: { ...raw, head: reduce(raw.head).text, tail: reduce(raw.tail).text }, lossy: true };
}

function whereTheRestIs({ path, failure }: { path: string; failure: string | undefined }, binary: boolean): string {
  if (failure !== undefined) return `[the full output could not be saved: ${failure}]`;
  return binary ? `[full output: ${path}]` : `[read or search this file for what was cut]\n[full output: ${path}]`;
}

function joinLines(first: string, second: string): string {
  return first === "" || second === "" || first.endsWith("\n") ? first + second : `${first}\n${second}`;
}
