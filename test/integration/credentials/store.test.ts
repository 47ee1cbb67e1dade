import { readdir, readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { useStores } from "./support.ts";

const newStore = useStores();
const stored = { type: "apiKey", apiKey: "made-up-stored-key", baseUrl: "https://gateway.example/v1" } as const;

test("workers that start together share one key, in a file that only its owner can read", async () => {
  const { open, home } = await newStore();
  const workers = await Promise.all(Array.from({ length: 8 }, () => open()));
  await workers[0]!.host.put("openai", stored);

  for (const worker of workers) expect(await worker.host.get("openai")).toEqual(stored);
  expect(await readdir(home)).toEqual(["secret.key"]);
  expect((await stat(join(home, "secret.key"))).mode & 0o777).toBe(0o600);
});

test("the file's text serves as STINT_SECRET_KEY, and another key gives a clear error", async () => {
  const { open, home } = await newStore();
  await (await open()).host.put("openai", stored);

  const same = await open({ STINT_SECRET_KEY: await readFile(join(home, "secret.key"), "utf8") });
  expect(await same.host.get("openai")).toEqual(stored);
  const other = await open({ STINT_SECRET_KEY: "another-made-up-key-of-enough-length" });
  await expect(other.resolve({ model: "openai/qwen3" })).rejects.toThrow(/another key.*STINT_SECRET_KEY/);
  expect(await other.secretValues()).toEqual([]);
  await expect(open({ STINT_SECRET_KEY: "short" })).rejects.toThrow(/fewer than 32 characters/);
});

test("the bucket holds no plain text, and a changed or moved value does not decrypt", async () => {
  const { open, bucket } = await newStore();
  const { secrets } = await open();
  await secrets.put("acme", "NPM_TOKEN", "made-up-npm-token");
  const sealed = Buffer.from((await bucket.get("secret.acme.NPM_TOKEN"))!.value);
  expect(sealed.includes("made-up")).toBe(false);

  await bucket.put("secret.other.NPM_TOKEN", sealed);
  await expect(secrets.get("other", ["NPM_TOKEN"])).rejects.toMatchObject({ code: "wrong_secret_key" });
  await bucket.put("secret.acme.NPM_TOKEN", sealed.with(20, sealed[20]! ^ 1));
  await expect(secrets.get("acme", ["NPM_TOKEN"])).rejects.toMatchObject({ code: "wrong_secret_key" });
});

test("a secret belongs to one workspace", async () => {
  const { secrets } = await (await newStore()).open();
  await secrets.put("acme", "B", "line one\nline two");
  await secrets.put("acme", "A", "1");
  expect(await secrets.get("acme", ["B"])).toEqual({ B: "line one\nline two" });
  expect([await secrets.list("acme"), await secrets.list("other")]).toEqual([["A", "B"], []]);
  await expect(secrets.get("other", ["A"])).rejects.toThrow("The workspace other has no secret A");
  await expect(secrets.list("*")).rejects.toMatchObject({ kind: "invalid" });
  await expect(secrets.put("acme", "a.b", "1")).rejects.toThrow(/like an environment variable/);

  expect([await secrets.delete("acme", "A"), await secrets.delete("acme", "A")]).toEqual([true, false]);
  expect(await secrets.list("acme")).toEqual(["B"]);
});

test("the list of host credentials shows no key, and an unusable one is refused", async () => {
  const { host } = await (await newStore()).open();
  await host.put("openai", { ...stored, apiKey: `${stored.apiKey}\r\n` });
  expect(await host.get("openai")).toEqual(stored);
  expect(await host.list()).toEqual([{ provider: "openai", type: "apiKey", baseUrl: stored.baseUrl }]);
  await expect(host.put("openai", { type: "apiKey" })).rejects.toThrow(/Give a key, a base URL or both/);
  await expect(host.put("anthropic", { type: "apiKey", baseUrl: stored.baseUrl })).rejects.toThrow(/needs a key/);

  await host.delete("openai");
  expect(await host.list()).toEqual([]);
});

test("a caller's key survives a take-over, and is gone once forgotten", async () => {
  const { open } = await newStore();
  const [api, worker] = [await open(), await open({ ANTHROPIC_API_KEY: "server-key" })];
  expect(await api.keepCaller("run-0", {})).toBeUndefined();
  const credentialRef = await api.keepCaller("run-1", { anthropic: { apiKey: "caller-key" } });
  const request = { model: "anthropic/claude-sonnet-4-5", credentialRef };
  expect(await (await worker.resolve(request)).secret()).toBe("caller-key");

  await worker.forgetCaller("run-1");
  await worker.forgetCaller("run-1");
  await expect(worker.resolve(request)).rejects.toMatchObject({ code: "caller_key_gone" });
});

test("the values to redact cover every source, longest first, without stand-ins", async () => {
  const credentials = await (await newStore()).open({ ANTHROPIC_API_KEY: "server-key", OPENAI_API_KEY: "ollama" });
  await credentials.host.put("openai", stored);
  const ref = await credentials.keepCaller("run-1", { anthropic: { apiKey: "a-callers-key" } });
  expect(await credentials.secretValues(ref)).toEqual([stored.apiKey, "a-callers-key", "server-key"]);
});
