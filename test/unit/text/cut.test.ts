import * as fc from "fast-check";
import { expect, test } from "vitest";
import { cutMiddle, lastBytes } from "../../../machines/text/cut.ts";

const text = fc.string({ unit: fc.constantFrom("a", "\n", "é", "日", "😀", "\uFEFF"), maxLength: 400, size: "max" });

test("a text that fits is left alone", () => {
  expect(cutMiddle("x".repeat(200), 200)).toBe("x".repeat(200));
});

test("a cut keeps three quarters from the start and one from the end", () => {
  const cut = cutMiddle("a".repeat(5000) + "z".repeat(5000), 447);
  expect(cut).toBe(`${"a".repeat(300)}\n[... truncated 9600 of 10000 characters ...]\n${"z".repeat(100)}`);
});

test("a cut fits, splits no character, and counts what it left out", async () => {
  const property = fc.property(text, fc.integer({ min: 50, max: 200 }), (whole, max) => {
    fc.pre(whole.length > max);
    const cut = cutMiddle(whole, max);
    const [head = "", gone, total, tail = ""] = cut.split(/\n\[\.\.\. truncated (\d+) of (\d+) characters \.\.\.\]\n/);
    expect(cut.length).toBeLessThanOrEqual(max);
    expect(cut.isWellFormed() && whole.startsWith(head) && whole.endsWith(tail)).toBe(true);
    expect(Number(total)).toBe(Array.from(whole).length);
    expect(Array.from(head + tail).length + Number(gone)).toBe(Number(total));
  });
  await fc.assert(property, { seed: 1 });
});

test("lastBytes gives the longest end that fits", async () => {
  const property = fc.property(text, fc.nat(100), (whole, max) => {
    const characters = Array.from(whole);
    while (Buffer.byteLength(characters.join("")) > max) characters.shift();
    expect(lastBytes(whole, max)).toBe(characters.join(""));
  });
  await fc.assert(property, { seed: 1 });
});
