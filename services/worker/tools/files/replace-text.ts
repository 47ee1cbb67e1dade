const withLf = (text: string): string => text.replaceAll("\r\n", "\n");

/** Where `text` starts in `content`, whatever the line endings of either. Matches may overlap. */
export function findText(content: string, text: string, maxMatches: number): number[] {
  const haystack = withLf(content);
  const needle = withLf(text);
  const starts: number[] = [];
  let position = 0;
  let walked = 0;
  for (
    let at = haystack.indexOf(needle);
    at >= 0 && starts.length < maxMatches;
    at = haystack.indexOf(needle, at + 1)
  ) {
    position = haystack.length === content.length ? at : advance(content, position, at - walked);
    walked = at;
    starts.push(position);
  }
  return starts;
}

/** Moves on by `steps` characters, of which CRLF is one. */
function advance(content: string, from: number, steps: number): number {
  let position = from;
  for (let step = 0; step < steps; step++) {
    position += content.charCodeAt(position) === 13 && content.charCodeAt(position + 1) === 10 ? 2 : 1;
  }
  return position;
}

/**
 * Replaces the matches that start at `starts`, passing over those that overlap an earlier one. What the two texts share
 * at either end is not touched, and the lines between take the endings of the lines that they replace.
 */
export function replaceText(
  content: string,
  starts: readonly number[],
  oldText: string,
  newText: string,
): { content: string; replaced: number } {
  const [from, to] = [withLf(oldText), withLf(newText)];
  const shorter = Math.min(from.length, to.length);
  let prefix = 0;
  while (prefix < shorter && from[prefix] === to[prefix]) prefix++;
  let suffix = 0;
  while (suffix < shorter - prefix && from.at(-1 - suffix) === to.at(-1 - suffix)) suffix++;
  const inserted = to.slice(prefix, to.length - suffix);

  const parts: string[] = [];
  let copied = 0;
  let matchEnd = 0;
  // The first newline after the current match, or else the last of the file. Added lines end as it does.
  const lastNewline = content.lastIndexOf("\n");
  let newline = -1;
  for (const match of starts) {
    if (match < matchEnd) continue;
    const start = advance(content, match, prefix);
    const end = advance(content, start, from.length - prefix - suffix);
    const endings = content.slice(start, end).match(/\r?\n/g) ?? [];
    if (newline < end) newline = end > lastNewline ? lastNewline : content.indexOf("\n", end);
    const ending = content[newline - 1] === "\r" ? "\r\n" : "\n";
    let line = 0;
    parts.push(content.slice(copied, start) + inserted.replaceAll("\n", () => endings[line++] ?? ending));
    copied = end;
    matchEnd = advance(content, end, suffix);
  }
  return { content: parts.join("") + content.slice(copied), replaced: parts.length };
}
