import { z } from "zod";
import type { Model } from "../../schemas/model.ts";
import type { Tool } from "../../services/worker/tools/tool.ts";

export const REPLY = "r".repeat(400);
export const RESULT = "o".repeat(1000);

/** Answers at once with 400 bytes and a tool call, until it has taken as many turns as the task says. */
export const benchModel: Model = {
  async reply({ messages }) {
    const [task] = messages;
    const turn = (messages.length + 1) / 2;
    const call = { type: "toolCall", id: `call_${turn}`, name: "effect", input: { turn } } as const;
    const isDone = task?.role === "user" && turn > Number(task.text);
    const usage = {
      inputTokens: 350 * turn,
      outputTokens: 110,
      cacheReadTokens: 0,
      cacheWriteTokens: 0,
      estimated: false,
    };
    return { parts: [{ type: "text", text: REPLY }, ...(isDone ? [] : [call])], usage, truncated: false };
  },
  costCents: ({ inputTokens, outputTokens }) => (3 * inputTokens + 15 * outputTokens) / 1e4,
};

/** Counts as a side effect, so everything before it must be durable first. */
export const benchTool: Tool = {
  name: "effect",
  description: "Has an effect.",
  input: z.object({ turn: z.number() }),
  readOnly: false,
  run: () => RESULT,
};
