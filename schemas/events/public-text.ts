import { z } from "zod";

/** Even when every character needs a six-byte escape, two such texts fit in one NATS message. */
const MAX_PUBLIC_CHARS = 64_000;

export const PublicText = z
  .string()
  .overwrite((text) =>
    text.length <= MAX_PUBLIC_CHARS
      ? text
      : `${text.slice(0, MAX_PUBLIC_CHARS).toWellFormed()}\n[... cut; the API has the whole text]`,
  )
  .describe("Cut after 64,000 characters.");

/** True when only the journal has the whole text. */
export function wasCut(publicText: string): boolean {
  return publicText.length > MAX_PUBLIC_CHARS;
}
