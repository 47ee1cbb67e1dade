import { expect, onTestFinished, test } from "vitest";
import { startScriptedModel } from "../../support/scripted-model.ts";

const post = (url: string, messages: object[]) =>
  fetch(`${url}/v1/messages`, {
    method: "POST",
    body: JSON.stringify({ model: "m", max_tokens: 9, stream: true, messages }),
  });

const ask = { role: "user", content: "Go." };
const says = (...content: object[]) => ({ role: "assistant", content });
const call = { type: "tool_use", id: "a", name: "bash", input: {} };
const result = { role: "user", content: [{ type: "tool_result", tool_use_id: "a", content: "ok" }] };

test.each([
  ["without a result", [ask, says(call), ask]],
  ["without a call", [ask, says({ type: "text", text: "Hi." }), result]],
  ["duplicate", [ask, says(call), result, says(call), result]],
  ["invalid tool name", [ask, says({ ...call, name: "a.b" }), result]],
  ["not an object", [ask, says({ ...call, input: [] }), result]],
  ["must not be empty", [{ role: "user", content: " " }]],
  ["lone surrogate", [{ role: "user", content: "\ud83d" }]],
  ["invalid signature", [ask, says({ type: "thinking", thinking: "Hm.", signature: "forged" }, call), result]],
])("refuses as the providers do: %s", async (problem, messages) => {
  const server = await startScriptedModel(["Hi."]);
  onTestFinished(() => server.close());
  expect((await post(server.url, messages)).status).toBe(400);
  expect(server).toMatchObject({ requests: [], rejected: [expect.stringContaining(problem)] });
});

test("an error in the script comes out at the end, even with recording off", async () => {
  const server = await startScriptedModel((request) => expect.fail(`saw ${request.last.text}`), { record: false });
  await post(server.url, [ask]);
  expect(server.requests).toEqual([]);
  await expect(server.close()).rejects.toThrow("saw Go.");
});
