const MASK = Buffer.from("[redacted]");
const NOTHING = Buffer.alloc(0);

/** A shorter line of a secret, such as a brace, is no secret by itself. */
const MIN_LINE_CHARS = 8;

const needleCache = new WeakMap<readonly string[], Buffer[]>();

/** A secret of several lines is also sought line by line, because a search or a page shows only some of them. */
function needlesOf(secrets: readonly string[]): Buffer[] {
  let needles = needleCache.get(secrets);
  if (!needles) {
    const lines = secrets.flatMap((secret) => secret.split("\n").filter((it) => it.trim().length >= MIN_LINE_CHARS));
    const texts = new Set([...secrets, ...lines].map((text) => text.trim()).filter(Boolean));
    needles = [...texts].map((text) => Buffer.from(text));
    needleCache.set(secrets, needles);
  }
  return needles;
}

/** Where `bytes` ends in what may be the start of a secret, or else its length. */
export function startOfPartialSecret(bytes: Buffer, secrets: readonly string[]): number {
  let earliest = bytes.length;
  for (const needle of needlesOf(secrets)) {
    for (let at = Math.max(0, bytes.length - needle.length + 1); at < earliest; at++) {
      if (bytes[at] === needle[0] && bytes.subarray(at).equals(needle.subarray(0, bytes.length - at))) earliest = at;
    }
  }
  return earliest;
}

/** Masks secrets in a stream of bytes. The outcome does not depend on where the stream is split. */
export class Redactor {
  readonly #secrets: readonly string[];
  #held: Buffer = NOTHING;
  /** How many of the held bytes belong to a secret whose mask is already out. */
  #masked = 0;

  constructor(secrets: readonly string[]) {
    this.#secrets = secrets;
  }

  /** Holds back an end that may be the start of a secret. The result may share memory with `chunk`. */
  push(chunk: Buffer): Buffer {
    return this.#redact(chunk, false);
  }

  end(chunk: Buffer = NOTHING): Buffer {
    return this.#redact(chunk, true);
  }

  #redact(chunk: Buffer, isLast: boolean): Buffer {
    if (this.#secrets.length === 0) return chunk;
    const bytes = this.#held.length > 0 ? Buffer.concat([this.#held, chunk]) : chunk;
    const settled = isLast ? bytes.length : startOfPartialSecret(bytes, this.#secrets);

    const spans: { start: number; end: number }[] = [];
    for (const needle of needlesOf(this.#secrets)) {
      for (let at = bytes.indexOf(needle); at >= 0 && at < settled; at = bytes.indexOf(needle, at + 1)) {
        spans.push({ start: at, end: at + needle.length });
      }
    }
    const parts: Buffer[] = [];
    let done = this.#masked;
    for (const { start, end } of spans.sort((a, b) => a.start - b.start)) {
      if (start >= done) parts.push(bytes.subarray(done, start), MASK);
      done = Math.max(done, end);
    }
    this.#held = settled < bytes.length ? Buffer.from(bytes.subarray(settled)) : NOTHING;
    this.#masked = Math.max(0, done - settled);
    const rest = bytes.subarray(done, settled);
    return parts.length > 0 ? Buffer.concat([...parts, rest]) : rest;
  }
}

/** The result is also well-formed Unicode. */
export function redact(text: string, secrets: readonly string[]): string {
  return secrets.length === 0 ? text.toWellFormed() : new Redactor(secrets).end(Buffer.from(text)).toString();
}
