import { expect, onTestFinished, test } from "vitest";
import { defineTool, type Model, type StintOptions, startStint, z } from "../../services/edges/library/index.ts";
import { gate, useStint } from "../support/stint.ts";

const servers = useStint({ only: ["api"], postgres: true });

const order = defineTool({
  name: "order",
  description: "Orders a part.",
  input: z.object({ part: z.string() }),
  readOnly: false,
  run: ({ part }) => `Ordered ${part}.`,
});

/** Orders one part, and answers with the result. */
const buyer: Pick<Model, "reply"> = {
  async reply({ messages }) {
    const last = messages.at(-1);
    const part =
      last?.role === "tool"
        ? ({ type: "text", text: last.output } as const)
        : ({ type: "toolCall", id: "c1", name: "order", input: { part: "a gear" } } as const);
    return { parts: [part], usage: undefined, truncated: false };
  },
};

async function start(options: StintOptions = {}) {
  const stint = await startStint({ env: servers.env, models: { "own/buyer": buyer }, tools: [order], ...options });
  onTestFinished(() => stint.stop());
  return stint;
}

const task = { prompt: "Buy it.", settings: { model: "own/buyer" } };

test("a program's own model calls its own tool, and the client sees the run", async () => {
  const stint = await start();
  const { runId, ...ending } = await stint.run(task);

  expect(ending).toMatchObject({
    status: "completed",
    answer: "Ordered a gear.",
    total: { turns: 2, costCents: null },
  });
  expect(await stint.client.call("GET /v1/runs/{runId}", { params: { runId } })).toMatchObject({ status: "completed" });
});

test("a stop fails whoever waits, and the next start finishes the run", async () => {
  const [called, released] = [gate(), gate()];
  const slow: typeof buyer = {
    async reply(...call) {
      called.open();
      await released.opened;
      return buyer.reply(...call);
    },
  };
  const first = await start({ models: { "own/buyer": slow } });
  const waiting = first.run({ ...task, runId: "resumed" }).catch((error: unknown) => error);
  await called.opened;
  const stopping = first.stop();
  expect(await waiting).toMatchObject({ code: "stopped" });
  released.open();
  await stopping;

  const second = await start();
  expect(await second.run({ ...task, runId: "resumed" })).toMatchObject({
    answer: "Ordered a gear.",
    total: { turns: 2 },
  });
  expect(await (await start()).wait("resumed")).toMatchObject({ status: "completed" });
});

test("the journal of 1,000 turns grows by as much in its second half as in its first", async () => {
  let turns = 0;
  const hoarder: typeof buyer = {
    async reply() {
      const input = { part: `gear ${turns++}` };
      return {
        parts: [{ type: "toolCall", id: `c${turns}`, name: "order", input }],
        usage: undefined,
        truncated: false,
      };
    },
  };
  const stint = await start({ models: { "own/buyer": hoarder }, tools: [{ ...order, readOnly: true }] });
  const { runId, total } = await stint.run({ ...task, settings: { ...task.settings, max_turns: 1000 } });

  const sizes: number[] = [];
  const request = { params: { runId }, query: { follow: false } };
  for await (const event of stint.client.stream("GET /v1/runs/{runId}/events", request))
    sizes.push(JSON.stringify(event).length);
  const sum = (part: number[]) => part.reduce((a, b) => a + b, 0);
  expect(total.turns).toBe(1000);
  expect(sum(sizes.slice(sizes.length / 2)) / sum(sizes.slice(0, sizes.length / 2))).toBeLessThan(1.1);
});

test("wrong input names its cause", async () => {
  const stint = await start();

  await expect(stint.run({ ...task, settings: { max_turn: 3 } as never })).rejects.toThrow(/max_turn.*max_turns/);
  await expect(stint.run({ ...task, prompt: "/goal Buy it all." })).rejects.toMatchObject({ code: "prompt_is_goal" });
  await expect(stint.wait("unknown")).rejects.toMatchObject({ code: "run_not_found" });
  await expect(start({ models: { buyer } })).rejects.toThrow(/provider\/id/);
});
