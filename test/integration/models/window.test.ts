import { expect, test } from "vitest";
import { findWindow } from "../../../infra/models/window.ts";
import { credentialFor, KEY, serve } from "./support.ts";

async function endpoint(routes: Record<string, object | (() => object)>) {
  const seen: string[] = [];
  const url = await serve((request, response) => {
    seen.push(request.url!);
    const route = request.headers.authorization === `Bearer ${KEY}` ? routes[request.url!] : undefined;
    response.writeHead(route ? 200 : 404).end(JSON.stringify(typeof route === "function" ? route() : route));
  });
  const find = (model: string, ctx_window?: number) =>
    findWindow({ settings: { model, ctx_window }, credential: credentialFor(`${url}/v1`) });
  return { seen, find };
}

const listing = (fields: object) => ({
  "/v1/models": {
    data: [
      { id: "other", max_model_len: 1 },
      { id: "qwen3", ...fields },
    ],
  },
});

test.each([
  ["vLLM", listing({ max_model_len: 32_768 })],
  ["OpenRouter", listing({ context_length: 32_768 })],
  [
    "llama.cpp",
    { ...listing({ meta: { n_ctx_train: 262_144 } }), "/props": { default_generation_settings: { n_ctx: 32_768 } } },
  ],
  ["Ollama", { ...listing({}), "/api/ps": { models: [{ name: "qwen3:latest", context_length: 32_768 }] } }],
])("%s reports its window", async (_name, routes) => {
  expect(await (await endpoint(routes)).find("openai/qwen3")).toEqual({ windowTokens: 32_768 });
});

test("Ollama is made to load the model, and a cramped window comes with its remedy", async () => {
  const models: object[] = [];
  const load = () => ({ done: models.push({ name: "qwen3:8b", context_length: 8192 }) });
  const { find } = await endpoint({ "/api/ps": { models }, "/api/generate": load });
  expect(await find("openai/qwen3:8b")).toEqual({
    windowTokens: 8192,
    notice: expect.stringContaining("OLLAMA_CONTEXT_LENGTH"),
  });
  expect(await find("openai/silent")).toEqual({ windowTokens: 4096, notice: expect.stringContaining("ctx_window") });
});

test("the setting and a gateway to a known Claude need no question", async () => {
  const { find, seen } = await endpoint({});
  expect(await find("openai/qwen3", 9000)).toEqual({ windowTokens: 9000 });
  expect(await find("anthropic/claude-sonnet-4-5")).toEqual({ windowTokens: 200_000 });
  expect(seen).toEqual([]);
});

test("the endpoint beats the catalogue, which beats the guess", async () => {
  const { find } = await endpoint({
    "/v1/models": {
      data: [
        { id: "gpt-5", max_model_len: 8192 },
        { id: "junk", max_model_len: -1 },
      ],
    },
  });
  expect(await find("openai/gpt-5")).toEqual({ windowTokens: 8192 });
  expect(await find("openai/gpt-4o")).toEqual({ windowTokens: 128_000 });
  expect(await find("openai/junk")).toEqual({ windowTokens: 1_000_000, notice: expect.stringContaining("ctx_window") });
});

test("runs that start together ask once", async () => {
  const { find, seen } = await endpoint(listing({ max_model_len: 32_768 }));
  await Promise.all([find("openai/qwen3"), find("openai/qwen3")]);
  await find("openai/qwen3");
  expect(seen).toEqual(["/v1/models"]);
});

test("an endpoint that hangs gives the guess, and is asked again next time", async () => {
  let asked = 0;
  const url = await serve((_request, response) => {
    if (asked++ > 0) response.end(JSON.stringify({ data: [{ id: "qwen3", max_model_len: 8192 }] }));
  });
  const find = () => findWindow({ settings: { model: "openai/qwen3" }, credential: credentialFor(url) });
  expect(await find()).toMatchObject({ windowTokens: 1_000_000 });
  expect(await find()).toEqual({ windowTokens: 8192 });
});
