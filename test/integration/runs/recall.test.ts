import { describe, expect, test, vi } from "vitest";
import { newId } from "../../../infra/new-id.ts";
import { memoryEntity, saveFact } from "../../../machines/memory.ts";
import { callerCredentials } from "../../../schemas/provider-variables.ts";
import type { AgentLayer } from "../../../schemas/settings/agent.ts";
import { onLoopback } from "../../support/loopback.ts";
import { indexed, layerOf, newSpace, noticesIn, say, serving } from "../../support/spaces.ts";
import { call, scripted, useStint } from "../../support/stint.ts";

const stint = useStint({ postgres: true });

const filler = (count: number) => Array.from({ length: count }, (_, index) => `Status ${index}: ${"fine ".repeat(50)}`);

async function remember(workspace: string, texts: string[]) {
  for (const text of texts) {
    const origin = { workspace, correlationId: workspace };
    await stint.platform.entities.update(memoryEntity, workspace, origin, (memory) =>
      saveFact(memory, { text, savedBy: "coder" }),
    );
  }
}
const factsIn = async (workspace: string) =>
  (await stint.client.call("GET /v1/workspaces/{workspace}/memory", { params: { workspace }, query: {} })).facts;
const memoryOf = async (request: object) =>
  layerOf((await stint.run(["Done."], request)).model.requests[0]!.system, "memory");

test("a saved fact reaches later runs of its workspace only, until it is forgotten", async () => {
  const save = call("save_memory", { text: "Deploys are on Fridays." });
  const { workspace } = await stint.run([save, save, "Saved."]);
  expect(await memoryOf({ workspace })).toContain("Deploys are on Fridays.");
  expect(await memoryOf({})).not.toContain("Fridays");

  await expect.poll(() => factsIn(workspace)).toHaveLength(1);
  await stint.run([call("forget_memory", { id: (await factsIn(workspace))[0]!.factId }), "Gone."], { workspace });
  expect(await memoryOf({ workspace })).not.toContain("Fridays");
  await expect.poll(() => factsIn(workspace)).toEqual([]);
});

test("older facts and messages are found by their words, and read with tools", async () => {
  const space = await newSpace(stint);
  await remember(space.workspace, ["The gateway's certificate expires in May.", "Lunch is at noon.", ...filler(25)]);
  await say(stint, space, ["Our gateway listens on 8443.", "Unrelated.", ...filler(300)]);
  await indexed(stint, space, 302);
  await expect.poll(() => factsIn(space.workspace)).toHaveLength(27);

  const script = [
    call("get_messages", { before: 3 }),
    call("get_messages", { query: "unrelated" }),
    call("search_memory", { query: "lunches" }),
    "Done.",
  ];
  const { model } = await stint.run(script, { ...space, prompt: "Restart the gateways & ('it':*) \0" });

  const { system } = model.requests[0]!;
  expect(layerOf(system, "memory")).toMatch(/^- \[fact_\w+\] The gateway's certificate/);
  expect(layerOf(system, "conversation")).toContain("may matter:\n[#1 user] Our gateway listens on 8443.\n\n");
  expect(system).not.toMatch(/Lunch|Unrelated/);
  expect(model.requests.slice(1).map(({ last }) => last.text)).toEqual([
    "[#1 user] Our gateway listens on 8443.\n[#2 user] Unrelated.",
    "[#2 user] Unrelated.",
    expect.stringMatching(/^\[fact_\w+\] Lunch is at noon.$/),
  ]);
});

test("with embedding_model they are found by meaning, each is embedded once, and words stand in when it fails", async () => {
  const batches: number[] = [];
  let status = 200;
  const endpoint = await onLoopback(
    serving(async (request) => {
      const { input } = (await request.json()) as { input: string[] };
      batches.push(input.length);
      const data = input.map((text) => ({ embedding: /dog|puppy/.test(text) ? [1, -0.1] : [-0.1, 1] }));
      return Response.json(status === 200 ? { data, usage: { prompt_tokens: input.length } } : {}, { status });
    }),
  );
  const workspace = newId("ws");
  await stint.configure(workspace, {
    embedding_model: "openai/small",
    models: { "openai/small": { price: { input: 10_000, output: 0 } } },
    defaults: { price: { input: 0, output: 0 } },
  });
  await remember(workspace, ["The dog is called Rex.", ...filler(25)]);
  await expect.poll(() => factsIn(workspace)).toHaveLength(26);
  const model = await scripted(["Done."]);
  const credentials = callerCredentials({ ...model.env, OPENAI_BASE_URL: `${endpoint.url}/v1` });
  const cents: unknown[] = [];
  const ask = async (prompt: string) => {
    const { items, report } = await stint.run([], { workspace, prompt, credentials });
    cents.push(report.costCents);
    return noticesIn(items);
  };

  expect([await ask("Feed the puppy."), await ask("Walk the puppy."), batches]).toEqual([[], [], [27, 1]]);
  status = 500;
  expect(await ask("Call Rex.")).toEqual([expect.stringMatching(/went by words.*HTTP 500/)]);
  expect(model.requests.map(({ system }) => system.includes("called Rex"))).toEqual([true, true, true]);
  expect(cents).toEqual([27, 1, 0]);

  status = 200;
  const askUnpriced = async (cap: AgentLayer) => {
    const defaults = { price: { input: 0, output: 0 }, ...cap };
    await stint.configure(workspace, { embedding_model: "openai/small", defaults });
    return [await ask("Call Rex."), cents.at(-1)];
  };
  const byWords = [[expect.stringMatching(/went by words.*no known price/)], 0];
  expect(await askUnpriced({})).toEqual([[expect.stringContaining("cost is unknown")], null]);
  expect(await askUnpriced({ max_cost_cents: 5 })).toEqual(byWords);
  expect(await askUnpriced({ monthly_budget_cents: 5 })).toEqual(byWords);
});

describe("without Postgres", () => {
  const alone = useStint({ except: ["presence-roster"] });

  test("a short space and a small memory need no query, and a long one goes on without the search", async () => {
    const space = await newSpace(alone);
    const queries = vi.spyOn(alone.platform.database.getExecutor(), "provideConnection");
    await alone.run([call("save_memory", { text: "Deploys are on Fridays." }), "Saved."], space);
    expect((await alone.run(["Done."], space)).model.requests[0]!.system).toContain("Fridays");
    expect(queries).not.toHaveBeenCalled();

    await say(alone, space, filler(300));
    const { report, items, model } = await alone.run([call("get_messages", { before: 255, limit: 1 }), "Done."], space);
    expect([report.status, noticesIn(items)]).toEqual(["completed", [expect.stringContaining("were not searched")]]);
    expect(model.requests[1]!.last.text).toMatch(/^\[#254 user\] Status 249/);
    expect(queries).toHaveBeenCalled();
  });
});
