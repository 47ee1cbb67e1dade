import { cutMiddle } from "../text/cut.ts";
import { MIN_CHARS } from "./limits.ts";
import { textTokens } from "./tokens.ts";

/** No text has more characters to a token, by the guess in `textTokens`. */
const MAX_CHARS_PER_TOKEN = 5;

/** The longest cut, to within a twentieth, that `fits` something into `tokens`. Failing that, the shortest. */
export function longestCut(tokens: number, fits: (maxChars: number) => boolean): number {
  let [fitting, tooLong] = [MIN_CHARS, Math.ceil(tokens * MAX_CHARS_PER_TOKEN)];
  while (tooLong > fitting * 1.05) {
    const between = Math.floor(Math.sqrt(fitting * tooLong));
    if (fits(between)) fitting = between;
    else tooLong = between;
  }
  return fitting;
}

export function cutToTokens(text: string, tokens: number): string {
  if (textTokens(text) <= tokens) return text;
  return shorten(
    text,
    longestCut(tokens, (maxChars) => textTokens(shorten(text, maxChars)) <= tokens),
  );
}

/** Cuts only where that saves more than the marker takes. */
export function shorten(text: string, maxChars: number, note = ""): string {
  const shorter = cutMiddle(text, maxChars) + note;
  return shorter.length < text.length ? shorter : text;
}
