import { countChars, firstChars } from "./cut.ts";

const MAX_LINE_CHARS = 400;

/** Source code has many pairs of equal lines, and is easier to read with them. */
const MIN_REPEATS = 3;

export interface Reduced {
  text: string;
  /** True when a line was cut. Folding loses nothing. */
  lossy: boolean;
}

/** Cuts long lines and folds repeated ones. */
export function reduceLines(text: string): Reduced {
  const parts: string[] = [];
  let lossy = false;
  let copied = 0;
  for (let start = 0, end = 0; start < text.length; start = end) {
    const line = text.slice(start, text.indexOf("\n", start) + 1 || text.length);
    let repeats = 1;
    for (end = start + line.length; text.startsWith(line, end); end += line.length) repeats++;
    if (repeats < MIN_REPEATS && line.length <= MAX_LINE_CHARS) continue;

    const content = line.replace(/\r?\n$/, "");
    const ending = line.slice(content.length);
    const kept = firstChars(content, MAX_LINE_CHARS);
    const shown = kept === content ? content : `${kept}… (+${countChars(content.slice(kept.length))} chars)`;
    lossy ||= kept !== content;
    const replacement = repeats < MIN_REPEATS ? (shown + ending).repeat(repeats) : `${shown} [×${repeats}]${ending}`;
    parts.push(text.slice(copied, start), replacement);
    copied = end;
  }
  return { text: parts.join("") + text.slice(copied), lossy };
}
