/**
 * What a caller can do about a failure:
 * `invalid` needs other input or settings, `notFound` another name, `conflict` another state,
 * `forbidden` other rights, and `unavailable` only patience or an operator.
 */
export type ErrorKind = "invalid" | "notFound" | "conflict" | "forbidden" | "unavailable";

/** An expected failure. Programs branch on `code`; the message is one line that names cause and remedy. */
export class StintError extends Error {
  override readonly name: string = "StintError";
  readonly kind: ErrorKind;
  readonly code: string;

  constructor(kind: ErrorKind, code: string, message: string, options?: ErrorOptions) {
    super(message, options);
    this.kind = kind;
    this.code = code;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
