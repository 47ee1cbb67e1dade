import * as fc from "fast-check";
import { expect, test } from "vitest";
import { RequestDigests } from "../../../machines/replay/digest.ts";
import type { Message, ModelRequest } from "../../../schemas/conversation.ts";

const frame = { model: "a/b", system: "", tools: [], toolChoice: "auto" } as const;
const requestOf = (messages: Message[]): ModelRequest => ({ ...frame, messages });

test("a digest depends on its request alone, whichever came before", async () => {
  const pool = ["a", "b", "c"].map((text): Message => ({ role: "user", text }));
  const requests = fc.array(fc.array(fc.constantFrom(...pool), { maxLength: 4 }).map(requestOf));
  const property = fc.property(requests, (all) => {
    const digests = new RequestDigests();
    const inTurn = all.map((request) => digests.of(request));
    expect(inTurn).toEqual(all.map((request) => new RequestDigests().of(structuredClone(request))));
    expect(new Set(inTurn).size).toBe(new Set(all.map((request) => JSON.stringify(request))).size);
  });
  await fc.assert(property, { seed: 9 });
});

test("a message is read once, however often it is sent", () => {
  let reads = 0;
  const [digests, messages] = [new RequestDigests(), new Array<Message>()];
  for (let turn = 0; turn < 100; turn++) {
    messages.push({
      role: "user",
      get text() {
        return String(++reads);
      },
    });
    digests.of(requestOf([...messages]));
  }
  expect(reads).toBe(100);
});
