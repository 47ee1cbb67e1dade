import { expect, test } from "vitest";
import { reduceLines } from "../../../machines/text/reduce.ts";

const x = (count: number) => "x".repeat(count);

test.each([
  { name: "repeats are folded", given: "a\nb\nb\nb\nc", text: "a\nb [×3]\nc", lossy: false },
  { name: "a pair stays", given: "}\n}\n\n\nend\n", text: "}\n}\n\n\nend\n", lossy: false },
  { name: "CRLF lines fold too", given: "b\r\nb\r\nb\r\n", text: "b [×3]\r\n", lossy: false },
  { name: "a line that only starts alike is no repeat", given: "b\nb\nbb\n", text: "b\nb\nbb\n", lossy: false },
  { name: "a line at the limit stays", given: `${x(400)}\r\n`, text: `${x(400)}\r\n`, lossy: false },
  { name: "a longer one is cut", given: `${x(450)}\nend`, text: `${x(400)}… (+50 chars)\nend`, lossy: true },
  { name: "not inside an emoji", given: `${x(399)}😀😀`, text: `${x(399)}… (+2 chars)`, lossy: true },
  {
    name: "long lines that differ past the cut are no repeats",
    given: `${x(400)}a\n${x(400)}b\n${x(400)}c\n`,
    text: `${x(400)}… (+1 chars)\n`.repeat(3),
    lossy: true,
  },
])("$name", ({ given, text, lossy }) => {
  expect(reduceLines(given)).toEqual({ text, lossy });
});
