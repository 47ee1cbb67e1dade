// Stint inside a program, with its own tool and its own model. It needs no key.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { defineTool, startStint, z } from "stint";

const order = defineTool({
  name: "order",
  description: "Orders a part.",
  input: z.object({ part: z.string() }),
  readOnly: false,
  run: ({ part }) => `Ordered ${part}.`,
});

// A script in place of a real model: it calls the tool, and answers with the result.
const buyer = {
  async reply({ messages }) {
    const last = messages.at(-1);
    const part =
      last.role === "tool"
        ? { type: "text", text: last.output }
        : { type: "toolCall", id: "call-1", name: "order", input: { part: "a gear" } };
    return { parts: [part], usage: undefined, truncated: false };
  },
};

// A home of its own, since any worker of a home may take a run, and only this one has the tool and the model.
const home = mkdtempSync(join(tmpdir(), "stint-example-"));
const env = { ...process.env, STINT_HOME: home };
const stint = await startStint({ env, tools: [order], models: { "example/buyer": buyer } });
const { status, answer } = await stint.run({ prompt: "Order a gear.", settings: { model: "example/buyer" } });
console.log(`${status}: ${answer}`);
await stint.stop();
rmSync(home, { recursive: true });
