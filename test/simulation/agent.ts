import { z } from "zod";
import type { ModelRequest, ReplyPart } from "../../schemas/conversation.ts";
import type { Model } from "../../schemas/model.ts";
import { defineTool } from "../../services/worker/tools/tool.ts";
import type { Host, Scheduler } from "./scheduler.ts";

export const MODEL = "openai/simulated";
export const BACKOFF_MS = 30_000;

/** What the model does with a turn. */
export const TURNS = ["act", "actTwice", "look", "delegate", "detach", "backOff"] as const;
export type Turn = (typeof TURNS)[number];

/** The model and the tools. It plays each planned turn once, for whichever run asks, and then only answers. */
export class Agent {
  /** The name of the call, for each side effect. */
  readonly effects: string[] = [];
  readonly #turns: Turn[];
  readonly #scheduler: Scheduler;
  #calls = 0;

  constructor(scheduler: Scheduler, turns: Turn[]) {
    this.#scheduler = scheduler;
    this.#turns = [...turns];
  }

  model(host: Host): Model {
    return { reply: (request) => this.#scheduler.request(host, () => this.#reply(request)), costCents: () => 1 };
  }

  tools(host: Host) {
    const input = z.object({ call: z.string() });
    const tool = (name: string, readOnly: boolean, effect: (call: string) => unknown) =>
      defineTool({
        name,
        description: name,
        input,
        readOnly,
        run: ({ call }) => this.#scheduler.request(host, () => effect(call)).then(() => call),
      });
    return [tool("act", false, (call) => this.effects.push(call)), tool("look", true, () => {})];
  }

  #reply({ toolChoice }: ModelRequest): Awaited<ReturnType<Model["reply"]>> {
    const turn = toolChoice === "none" ? undefined : this.#turns.shift();
    if (turn === "backOff")
      return { failure: { kind: "transient", code: "rate_limited", message: "Wait.", retryAfterMs: BACKOFF_MS } };
    return { parts: this.#partsOf(turn), usage: undefined, truncated: false };
  }

  #partsOf(turn: Exclude<Turn, "backOff"> | undefined): ReplyPart[] {
    const call = (name: string, input?: object): ReplyPart => {
      const id = `call-${++this.#calls}`;
      return { type: "toolCall", id, name, input: { ...(input ?? { call: id }) } };
    };
    if (!turn) return [{ type: "text", text: "Done." }];
    if (turn === "actTwice") return [call("act"), call("act")];
    if (turn === "act" || turn === "look") return [call(turn)];
    return [call("task", { prompt: "Help.", detached: turn === "detach" }), call("act")];
  }
}
