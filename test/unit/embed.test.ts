import { expect, test } from "vitest";
import { countThatFits } from "../../infra/models/embed.ts";

test("a request for embeddings stays under the provider's limit on tokens in any script", () => {
  expect(countThatFits(Array(256).fill("A short note."))).toBe(256);
  expect(countThatFits(Array(256).fill("語".repeat(1500)))).toBe(66);
});
