import { stripVTControlCharacters, styleText } from "node:util";

export interface JsonOption {
  json?: boolean;
}

export const JSON_OPTION = ["--json", "print JSON"] as const;

/** Text from a model or a tool must not steer the terminal. */
export function harmless(text: string): string {
  return stripVTControlCharacters(text).replace(/[^\P{Cc}\n\t]/gu, "");
}

/** For one line that a person is to vouch for: what could hide or reorder text is spelled out, and nothing is dropped. */
export function visible(line: string): string {
  return line.replace(/(?!\t)[\p{Cc}\p{Cf}]/gu, (char) => `\\u{${char.codePointAt(0)?.toString(16)}}`);
}

export function oneLine(text: string, maxChars: number): string {
  const line = harmless(text.slice(0, maxChars * 4))
    .replace(/\s+/g, " ")
    .trim();
  return line.length <= maxChars ? line : `${line.slice(0, maxChars - 1).toWellFormed()}…`;
}

export function paint(style: Parameters<typeof styleText>[0], text: string, stream: NodeJS.WriteStream): string {
  return stream.isTTY && stream.hasColors() ? styleText(style, text, { validateStream: false }) : text;
}

/** Data goes to standard output. */
export function print(text: string): void {
  process.stdout.write(`${process.stdout.isTTY ? harmless(text) : text}\n`);
}

export function printJson(value: unknown): void {
  process.stdout.write(`${JSON.stringify(value)}\n`);
}

/** Prints the value with `--json`, and else the text. */
export function printEither(json: boolean | undefined, value: unknown, text: string): void {
  if (json) printJson(value);
  else print(text);
}

/** Set while a live status is drawn, which would otherwise paint over a remark. */
export const liveStatus: { clear?: () => void } = {};

/** Remarks go to standard error, so that they never end up in a pipe. */
export function say(text: string): void {
  liveStatus.clear?.();
  process.stderr.write(`${harmless(text)}\n`);
}

export function printTable(rows: string[][]): void {
  const widths = (rows[0] ?? []).map((_, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0)));
  print(
    rows
      .map((row) =>
        row
          .map((cell, column) => cell.padEnd(widths[column] ?? 0))
          .join("  ")
          .trimEnd(),
      )
      .join("\n"),
  );
}
