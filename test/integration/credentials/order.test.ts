import { inspect } from "node:util";
import { expect, test } from "vitest";
import { callerCredentials } from "../../../schemas/provider-variables.ts";
import { useStores } from "./support.ts";

// Choosing a credential reaches no endpoint.
const newStore = useStores();
const model = "anthropic/claude-sonnet-4-5";
const [GATEWAY, LOCAL] = ["https://gateway.example", "http://localhost:11434/v1"];

test("the order is the adapter's override, the caller, the store, the server", async () => {
  const credentials = await (await newStore()).open({ ANTHROPIC_API_KEY: "server-key" });
  const served = async (request: object) => {
    const credential = await credentials.resolve({ model, ...request });
    expect(inspect(credential, { showHidden: true })).not.toContain("-key");
    return [credential.source, await credential.secret()];
  };
  expect(await served({})).toEqual(["server", "server-key"]);
  await credentials.host.put("anthropic", { type: "apiKey", apiKey: "stored-key" });
  expect(await served({ caller: { openai: { apiKey: "other-key" } } })).toEqual(["store", "stored-key"]);
  const credentialRef = await credentials.keepCaller("run-1", { anthropic: { apiKey: "caller-key" } });
  expect(await served({ credentialRef })).toEqual(["caller", "caller-key"]);
  expect(await served({ credentialRef, override: { apiKey: "own-key" } })).toEqual(["adapter", "own-key"]);
});

test.each([
  [
    "a caller's base URL gets no key of the server's",
    { OPENAI_BASE_URL: LOCAL },
    { OPENAI_API_KEY: "server" },
    LOCAL,
    undefined,
  ],
  [
    "a caller's key does not go to the server's base URL",
    { OPENAI_API_KEY: "caller" },
    { OPENAI_BASE_URL: LOCAL },
    undefined,
    "caller",
  ],
  [
    "a key serves the endpoint that it was given for",
    { OPENAI_BASE_URL: `${LOCAL}/` },
    { OPENAI_BASE_URL: LOCAL, OPENAI_API_KEY: "server" },
    `${LOCAL}/`,
    "server",
  ],
  [
    "a longer path is another endpoint",
    { OPENAI_BASE_URL: `${LOCAL}/x` },
    { OPENAI_BASE_URL: LOCAL, OPENAI_API_KEY: "server" },
    `${LOCAL}/x`,
    undefined,
  ],
  [
    "empty variables are unset",
    { OPENAI_API_KEY: "", OPENAI_BASE_URL: " " },
    { OPENAI_API_KEY: "server\r" },
    undefined,
    "server",
  ],
  [
    "another provider's typo does no harm",
    { OPENAI_API_KEY: "caller", ANTHROPIC_BASE_URL: "oops" },
    {},
    undefined,
    "caller",
  ],
])("%s", async (_name, callerEnv, serverEnv, baseUrl, secret) => {
  const credentials = await (await newStore()).open(serverEnv);
  const credential = await credentials.resolve({ model: "openai/qwen3", caller: callerCredentials(callerEnv) });
  expect([credential.baseUrl, await credential.secret()]).toEqual([baseUrl, secret]);
});

test.each([
  [undefined, { ANTHROPIC_API_KEY: "a", OPENAI_API_KEY: "o" }, {}, model],
  [undefined, { OPENAI_API_KEY: "o" }, { ANTHROPIC_API_KEY: "a" }, "openai/gpt-5.4"],
  [undefined, {}, { ANTHROPIC_API_KEY: "a" }, model],
  ["openai/qwen/qwen3:8b", { OPENAI_BASE_URL: LOCAL }, {}, "openai/qwen/qwen3:8b"],
])("asked for %s, a caller with %j on a server with %j gets %s", async (asked, callerEnv, serverEnv, chosen) => {
  const credentials = await (await newStore()).open(serverEnv);
  expect(await credentials.chooseModel(asked, { caller: callerCredentials(callerEnv) })).toBe(chosen);
});

test.each([
  [undefined, {}, {}, /no model key\. Set ANTHROPIC_API_KEY or OPENAI_API_KEY/],
  [undefined, { OPENAI_BASE_URL: LOCAL }, {}, /--model openai\/ID/],
  ["ollama/qwen3", {}, {}, /no known provider.*OPENAI_BASE_URL/],
  ["openai/gpt-5", { ANTHROPIC_API_KEY: "a" }, {}, /no key for openai\/ models\. Set OPENAI_API_KEY/],
  [model, { ANTHROPIC_BASE_URL: GATEWAY }, { ANTHROPIC_API_KEY: "a" }, /no key for https:\/\/gateway\.example/],
  [model, { ANTHROPIC_API_KEY: "hidden key" }, {}, /^ANTHROPIC_API_KEY in your environment is not valid/],
  ["openai/qwen3", {}, { OPENAI_BASE_URL: "localhost:11434" }, /server's environment.*starts with http/],
  ["openai/qwen3", { OPENAI_BASE_URL: "https://me:hidden@gateway.example" }, {}, /no user, password/],
])("asked for %s, a caller with %j on a server with %j is refused", async (asked, callerEnv, serverEnv, message) => {
  const credentials = await (await newStore()).open(serverEnv);
  const error = await credentials
    .chooseModel(asked, { caller: callerCredentials(callerEnv) })
    .catch((thrown) => thrown);
  expect(error).toMatchObject({ name: "StintError", kind: "invalid", message: expect.stringMatching(message) });
  expect(error.message).not.toMatch(/hidden|\n/);
});
