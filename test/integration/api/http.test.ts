import { once } from "node:events";
import { request } from "node:http";
import { json } from "node:stream/consumers";
import { expect, test } from "vitest";
import { routes } from "../../../schemas/api/routes.ts";
import { useStint } from "../../support/stint.ts";

const stint = useStint();

/** Unlike fetch, this sends any Host header. */
async function send(line: string, headers: Record<string, string> = {}, body?: string) {
  const [method, path] = line.split(" ");
  const { url, token } = stint.client.endpoint;
  const outgoing = request(url + path, { method, headers: { authorization: `Bearer ${token}`, ...headers } });
  const [response] = await once(outgoing.end(body), "response");
  return { status: response.statusCode, headers: response.headers, body: (await json(response)) as any };
}

test("every route needs the token", async () => {
  for (const name of [...Object.keys(routes), "GET /v1/openapi.json"]) {
    const { status, headers } = await send(name.replace(/\{\w+\}/g, "a"), { authorization: "" });
    expect([name, status, headers["www-authenticate"]]).toEqual([name, 401, "Bearer"]);
  }
});

test.each([
  { header: (token: string) => `Bearer ${token}`, status: 200 },
  { header: (token: string) => `bearer ${token}`, status: 200 },
  { header: (token: string) => `Bearer ${token}x`, status: 401 },
  { header: (token: string) => `Bearer ${token.slice(0, -1)}`, status: 401 },
  { header: (token: string) => token, status: 401 },
])("authorization %# gives $status", async ({ header, status }) => {
  const authorization = header(stint.client.endpoint.token);
  expect((await send("GET /v1/server", { authorization })).status).toBe(status);
});

test.each<{ headers: Record<string, string>; status: number }>([
  { headers: { host: "localhost:1", origin: "http://localhost:1" }, status: 200 },
  { headers: { host: "[::1]:1" }, status: 200 },
  { headers: { host: "other.example" }, status: 403 },
  { headers: { host: "127.0.0.1.other.example" }, status: 403 },
  { headers: { host: "other.example", origin: "http://other.example" }, status: 403 },
  { headers: { origin: "http://other.example" }, status: 403 },
  { headers: { origin: "http://127.0.0.1:1" }, status: 403 },
  { headers: { origin: "null" }, status: 403 },
])("the headers $headers give $status", async ({ headers, status }) => {
  expect((await send("GET /v1/server", headers)).status).toBe(status);
});

test("a body past the limit is refused, and the client gets the reason", async () => {
  const body = { workspace: "a", folder: "/", prompt: "x".repeat(33 * 2 ** 20) };
  await expect(stint.client.call("POST /v1/runs", { body })).rejects.toMatchObject({
    kind: "invalid",
    message: expect.stringContaining("32 MiB"),
  });
  expect((await send("GET /v1/server")).status).toBe(200);
});

const start = (fields: object) => JSON.stringify({ workspace: "a", folder: "/", prompt: "Go.", ...fields });

test.each([
  ["POST /v1/runs", '{"credentials": "made-up-key', 400, /^The request's body is not JSON\. Send one JSON object\.$/],
  ["POST /v1/runs", "[]", 400, /not a list/],
  ["POST /v1/runs", "", 400, /^workspace: Give text/],
  ["POST /v1/runs", start({ workspace: "a.>" }), 400, /^workspace: Use letters/],
  ["POST /v1/runs", start({ prompt: " " }), 400, /^prompt: Say what/],
  ["POST /v1/runs", start({ prompt: undefined, promt: "Go." }), 400, /Did you mean prompt\?/],
  ["POST /v1/runs", start({ runId: "a-r1" }), 400, /^runId: .*continuation/],
  ["POST /v1/runs", start({ settings: { max_turns: -1 } }), 400, /^settings\.max_turns: Give at least 0, not -1/],
  ["GET /v1/runs?limit=0", undefined, 400, /^limit: Give at least 1/],
  ["GET /v1/runs?status=asleep", undefined, 400, /^status: Give one of .*running/],
  ["GET /v1/runs/a.*", undefined, 400, /^runId: /],
  ["GET /v1/nothing", undefined, 404, /openapi\.json/],
])("%s with %s gives %i", async (line, body, status, words) => {
  expect(await send(line, {}, body)).toMatchObject({
    status,
    body: { error: { code: expect.any(String), message: expect.stringMatching(words) } },
  });
});

test("the OpenAPI document describes every route, and each of its references resolves", async () => {
  const { body: document } = await send("GET /v1/openapi.json");

  for (const name of [...Object.keys(routes), "POST /v1/hooks/{workspace}/{pipeline}"]) {
    const [method, path] = name.split(" ") as [string, string];
    const { parameters, responses } = document.paths[path][method.toLowerCase()];
    const inPath = parameters.filter((each: any) => each.in === "path").map((each: any) => `{${each.name}}`);
    expect(inPath).toEqual(path.match(/\{\w+\}/g) ?? []);
    expect(responses[200].content).toBeDefined();
  }
  const { schema } = document.paths["/v1/runs"].post.requestBody.content["application/json"];
  expect(schema.required).toContain("prompt");
  for (const [, pointer] of JSON.stringify(document).matchAll(/"\$ref":"#\/?(.*?)"/g))
    expect(document).toHaveProperty(pointer!.split("/"));
});
