import * as fc from "fast-check";
import { expect, test } from "vitest";
import { Redactor, redact } from "../../../services/worker/tools/output/redact.ts";

test.each([
  { name: "every occurrence", secrets: ["s3cret"], given: "s3cret=s3cret", shown: "[redacted]=[redacted]" },
  { name: "secrets that overlap", secrets: ["abcd", "cdef"], given: "-abcdef-", shown: "-[redacted]-" },
  { name: "a secret saved with a newline", secrets: ["token\r\n"], given: "token.", shown: "[redacted]." },
  { name: "one line of a key", secrets: ["{\nMIIEvQIBADAN\n}"], given: "{ MIIEvQIBADAN }", shown: "{ [redacted] }" },
  { name: "nothing for an empty secret", secrets: [""], given: "text", shown: "text" },
])("masks $name", ({ secrets, given, shown }) => {
  expect(redact(given, secrets)).toBe(shown);
});

test("holds back only what may be the start of a secret", () => {
  expect(new Redactor(["s3cret"]).push(Buffer.from("ready: s3c")).toString()).toBe("ready: ");
});

test("no secret shows, wherever the stream is split", async () => {
  const word = (minLength: number, maxLength: number) =>
    fc.string({ unit: fc.constantFrom("x", "y", "é"), minLength, maxLength });
  const property = fc.property(
    fc.array(word(1, 5), { maxLength: 3 }),
    word(0, 40),
    fc.iterator(fc.integer({ min: 1, max: 6 }), { minLength: Infinity }),
    (secrets, text, sizes) => {
      const bytes = Buffer.from(text);
      const redactor = new Redactor(secrets);
      const pieces: Buffer[] = [];
      for (let at = 0; at < bytes.length;) pieces.push(redactor.push(bytes.subarray(at, (at += sizes.next().value!))));
      const shown = Buffer.concat([...pieces, redactor.end()]).toString();
      expect(shown).toBe(redact(text, secrets));
      expect(secrets.filter((secret) => shown.includes(secret))).toEqual([]);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 500 });
});
