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

test("wrong input names its cause", async () => {
  const stint = await start();

  await expect(stint.run({ ...task, settings: { max_turn: 3 } as never })).rejects.toThrow(/max_turn.*max_turns/);
  await expect(stint.wait("unknown")).rejects.toMatchObject({ code: "run_not_found" });
  await expect(start({ models: { buyer } })).rejects.toThrow(/provider\/id/);
});
