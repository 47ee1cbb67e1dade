const SAMPLE_CHARS = 8192;

/** Control characters that text does not use, and what bytes outside UTF-8 decode to. */
// oxlint-disable-next-line no-control-regex
const JUNK = /[\0-\x06\x0e-\x1a\x1c-\x1f\uFFFD]/g;

/** True when decoded bytes are not worth showing. A log with a stray NUL and a Latin-1 text still are. */
export function looksBinary(text: string): boolean {
  const sample = text.slice(0, SAMPLE_CHARS);
  const junk = sample.match(JUNK)?.length ?? 0;
  return junk > 3 && junk > sample.length / 4;
}

/** Postgres and some providers refuse NUL in text. */
export function showNul(text: string): string {
  return text.replaceAll("\0", "␀");
}
