// Limits count UTF-16 units, so that `length` never passes them. Cuts fall between code points, which is also what
// the markers count.

const isLowSurrogate = (text: string, index: number): boolean => (text.charCodeAt(index) & 0xfc00) === 0xdc00;

/** True for every byte of a UTF-8 character but its first. */
export const isContinuationByte = (byte: number | undefined): boolean => ((byte ?? 0) & 0xc0) === 0x80;

export function countChars(text: string): number {
  let count = text.length;
  const first = text.search(/[\uDC00-\uDFFF]/);
  for (let index = first; first >= 0 && index < text.length; index++) if (isLowSurrogate(text, index)) count--;
  return count;
}

export function firstChars(text: string, maxChars: number): string {
  return text.slice(0, Math.max(0, isLowSurrogate(text, maxChars) ? maxChars - 1 : maxChars));
}

/** The start of `text`, with an ellipsis if there is more. */
export function excerpt(text: string, maxChars: number): string {
  return text.length <= maxChars ? text : `${firstChars(text, maxChars)}…`;
}

export function lastChars(text: string, maxChars: number): string {
  const start = Math.max(0, text.length - maxChars);
  return text.slice(isLowSurrogate(text, start) ? start + 1 : start);
}

/** The longest end of `text` that takes at most `maxBytes` in UTF-8. */
export function lastBytes(text: string, maxBytes: number): string {
  const bytes = new TextEncoder().encode(lastChars(text, maxBytes));
  let start = Math.max(0, bytes.length - maxBytes);
  while (isContinuationByte(bytes[start])) start++;
  return new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes.subarray(start));
}

/** The two ends of a text that may be too long to hold. */
export interface TextEnds {
  head: string;
  tail: string;
  totalChars: number;
}

const truncated = (cut: number, total: number): string => `\n[... truncated ${cut} of ${total} characters ...]\n`;

/** Three quarters from the head and one from the tail, around a marker that counts towards `maxChars`. */
export function joinEnds({ head, tail, totalChars }: TextEnds, maxChars: number): string {
  const room = Math.max(0, maxChars - truncated(totalChars, totalChars).length);
  const start = firstChars(head, Math.ceil((room * 3) / 4));
  const end = lastChars(tail, Math.floor(room / 4));
  // `join` copies. With `+`, the slices would keep the whole text alive for as long as the result.
  return [start, truncated(totalChars - countChars(start) - countChars(end), totalChars), end].join("");
}

/** Returns `text` if it fits, and else its ends. A limit too small for the marker gives the marker alone. */
export function cutMiddle(text: string, maxChars: number): string {
  return text.length <= maxChars ? text : joinEnds({ head: text, tail: text, totalChars: countChars(text) }, maxChars);
}
