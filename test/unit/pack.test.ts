import * as fc from "fast-check";
import { expect, test } from "vitest";
import { MAX_MESSAGE_BYTES, pack, unpack } from "../../infra/journal/pack.ts";

test("any JSON comes back as it was", async () => {
  await fc.assert(
    fc.property(fc.json({ stringUnit: "binary" }), (json) => unpack(pack(json)) === json),
    { seed: 1 },
  );
});

test("a message of format 1 still opens, which any change to the dictionary would prevent", () => {
  expect(unpack(Buffer.from("eH1zwv2HQ0leiaC0TXSqAqmGp6LYWgBhWxgl", "base64"))).toBe(
    '{"v":1,"id":"a","workspace":"default","correlationId":"run_a","events":[]}',
  );
});

test("a message that would unpack to more than any commit is refused", () => {
  expect(unpack(pack("a".repeat(MAX_MESSAGE_BYTES)))).toHaveLength(MAX_MESSAGE_BYTES);
  expect(() => unpack(pack("a".repeat(MAX_MESSAGE_BYTES + 1)))).toThrow("no commit of Stint's");
});
