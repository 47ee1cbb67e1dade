import { expect, test } from "vitest";
import { z } from "zod";
import type { RouteInput } from "../../../schemas/api/routes.ts";
import { eventSchemas } from "../../../scripts/docs/events.ts";
import { bash, neverStops, useStint } from "../../support/stint.ts";

const stint = useStint({ postgres: true });

const list = async (query: RouteInput<"GET /v1/runs">["query"]) =>
  (await stint.client.call("GET /v1/runs", { query })).runs;

test("pages hold each run of a workspace once, newest first", async () => {
  const workspace = "paged";
  const runs = await Promise.all([1, 2, 3, 4].map(() => stint.run(["Hi."], { workspace })));
  const failed = await stint.run([{ status: 401 }], { workspace });
  await stint.run(["Elsewhere."]);

  const pages = [await list({ workspace, limit: 2 })];
  while (pages.at(-1)!.length > 0) pages.push(await list({ workspace, limit: 2, before: pages.at(-1)!.at(-1)!.runId }));

  expect(pages.map((page) => page.length)).toEqual([2, 2, 1, 0]);
  const [newest, ...older] = pages.flat().map(({ runId }) => runId);
  expect(newest).toBe(failed.runId);
  expect(older.toSorted()).toEqual(runs.map(({ runId }) => runId).toSorted());
  await expect.poll(() => list({ workspace, status: "error" })).toMatchObject([{ runId: failed.runId }]);
  expect(await list({ workspace, agent: "nobody" })).toEqual([]);
});

test("an unknown run is not found, as a report or as a stream", async () => {
  const notFound = { kind: "notFound", code: "run_not_found" };
  await expect(stint.show("nope")).rejects.toMatchObject(notFound);
  await expect(stint.wait("nope")).rejects.toMatchObject(notFound);
});

test("every published event fits its JSON Schema", async () => {
  const { workspace } = await stint.run(neverStops, {
    workspaceSettings: { publish_steps: true, defaults: { max_turns: 1, turn_limit_restarts: 1 } },
  });
  const settles = async () => (await stint.published(workspace)).some(({ data }) => data.settlesWork);
  await expect.poll(settles).toBe(true);

  const schemas = eventSchemas();
  for (const event of await stint.published(workspace))
    expect(z.fromJSONSchema(schemas.get(event.type)!).safeParse(event).error, event.type).toBeUndefined();
});

test("NUL and lone surrogates stop neither the run nor the projector", async () => {
  const odd = "a\0b\ud83dc";
  const script = [{ calls: [{ name: "bash", input: { [odd]: odd } }] }, bash("printf 'x\\0y'"), `Said ${odd}`];
  const { workspace, report, model } = await stint.run(script, { prompt: `Asked ${odd}`, author: odd });
  const next = await stint.run(["Plain."], { workspace });

  expect(report).toMatchObject({ status: "completed", answer: expect.stringMatching(/^Said a.?b.c$/s) });
  expect(model.requests[1]!.last.text).toContain("Not run: the arguments for bash are invalid");
  expect(model.rejected).toEqual([]);
  await expect
    .poll(() => list({ workspace }))
    .toMatchObject([
      { runId: next.runId, status: "completed" },
      { runId: report.runId, status: "completed", task: expect.stringMatching(/^Asked a.?b.c$/s) },
    ]);
  expect(await stint.platform.parking.list()).toEqual([]);
});

test("a 5 MB prompt reaches the model whole, and does not swell the listing", async () => {
  const prompt = `start ${"five words of a prompt ".repeat(230_000)}end`;
  const settings = { model: "openai/wide", ctx_window: 8_000_000, context_budget: 4_000_000 };
  const { workspace, report, model } = await stint.run(["Read."], { prompt, settings });

  expect(report.status).toBe("completed");
  expect(model.requests[0]!.last.text.includes(prompt)).toBe(true);
  await expect.poll(() => list({ workspace })).toMatchObject([{ status: "completed" }]);
  expect(JSON.stringify(await list({ workspace })).length).toBeLessThan(20_000);
});
