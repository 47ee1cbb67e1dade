import type { Command } from "commander";
import type { Caller } from "../../../schemas/api/tickets.ts";
import type { FromWorkspace } from "../../../schemas/api/workspace.ts";
import { caller } from "./caller.ts";
import { dollarsAsCents, wholeNumber } from "./options.ts";
import { fromWorkspace, type LocalWorkspace } from "./workspace.ts";

export interface LimitOptions {
  model?: string;
  maxTurns?: number;
  restarts?: number;
  maxCost?: number;
}

/** The options of every command that sets an agent to work. */
export function withLimitOptions(command: Command): Command {
  return command
    .option("--model <provider/id>", "the model, such as anthropic/claude-sonnet-4-5")
    .option("--max-turns <n>", "turns in one run; 0 is no limit", wholeNumber)
    .option("--restarts <n>", "continuations after the turn limit, 0 to 5", wholeNumber)
    .option("--max-cost <usd>", "one cap on the cost of the whole chain", dollarsAsCents);
}

/** The part of a request that says who asks, from where, and within which limits. */
export function lending(workspace: LocalWorkspace, options: LimitOptions): Caller & FromWorkspace {
  const { model, maxTurns, restarts, maxCost } = options;
  const settings = { model, max_turns: maxTurns, turn_limit_restarts: restarts, max_chain_cost_cents: maxCost };
  return { ...caller(), ...fromWorkspace(workspace), settings };
}
