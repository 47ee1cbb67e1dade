import type { StreamItem } from "../../../../schemas/api/stream.ts";
import { harmless, oneLine, paint } from "../output.ts";

const BRIEF_RESULT_LINES = 4;
const BRIEF_LINE_CHARS = 160;

export interface TranscriptStyle {
  stream: NodeJS.WriteStream;
  /** Shows only the start of each thought and result. */
  brief: boolean;
}

/** The lasting text for a finished segment, if it has any. */
export function transcriptOf(item: StreamItem, { stream, brief }: TranscriptStyle): string | undefined {
  switch (item.type) {
    case "text":
      return harmless(item.text);
    case "thinking":
      return paint("dim", `(thinking) ${brief ? oneLine(item.text, BRIEF_LINE_CHARS) : harmless(item.text)}`, stream);
    case "toolCall":
      return `${paint("cyan", `> ${oneLine(item.name, 64)}`, stream)} ${describeInput(item.input, brief)}`;
    case "toolResult":
      return paint(item.isError ? "red" : "dim", indented(item.output, brief), stream);
    case "error": {
      const retry = item.retryAt ? ` Trying again at ${new Date(item.retryAt).toLocaleTimeString("en-GB")}.` : "";
      return paint("red", `! ${harmless(item.message)}${retry}`, stream);
    }
    case "sandboxViolation":
      return paint("red", `! ${harmless(item.message)}`, stream);
    case "debug":
      return paint(
        "yellow",
        `* ${brief ? oneLine(item.message, 2 * BRIEF_LINE_CHARS) : harmless(item.message)}`,
        stream,
      );
    default:
      return undefined;
  }
}

function describeInput(input: unknown, brief: boolean): string {
  if (!brief) return harmless(JSON.stringify(input));
  const { command, pattern, path } = input as Record<string, unknown>;
  const gist = command ?? pattern ?? path;
  return oneLine(typeof gist === "string" ? gist : JSON.stringify(input), BRIEF_LINE_CHARS);
}

function indented(output: string, brief: boolean): string {
  const lines = harmless(output).trimEnd().split("\n");
  const shown = brief ? lines.slice(0, BRIEF_RESULT_LINES).map((line) => oneLine(line, BRIEF_LINE_CHARS)) : lines;
  if (shown.length < lines.length) shown.push(`… ${lines.length - shown.length} more lines`);
  return shown.map((line) => `    ${line}`).join("\n");
}
