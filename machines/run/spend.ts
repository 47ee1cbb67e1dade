import { type CostCents, NO_USAGE, type Spend, type Usage } from "../../schemas/usage.ts";

export function noSpend(priced: boolean): Spend {
  return { turns: 0, usage: NO_USAGE, costCents: priced ? 0 : null };
}

export function addSpend(a: Spend, b: { turns?: number; usage: Usage; costCents: CostCents }): Spend {
  return {
    turns: a.turns + (b.turns ?? 0),
    usage: {
      inputTokens: a.usage.inputTokens + b.usage.inputTokens,
      outputTokens: a.usage.outputTokens + b.usage.outputTokens,
      cacheReadTokens: a.usage.cacheReadTokens + b.usage.cacheReadTokens,
      cacheWriteTokens: a.usage.cacheWriteTokens + b.usage.cacheWriteTokens,
      estimated: a.usage.estimated || b.usage.estimated,
    },
    costCents: addCents(a.costCents, b.costCents),
  };
}

/** A sum with an unknown part is unknown. */
export function addCents(a: CostCents, b: CostCents): CostCents {
  return a === null || b === null ? null : a + b;
}

/** The finale is paid for like any reply, but is not a turn. */
export function addReply(spend: Spend, reply: { finale?: boolean; usage: Usage; costCents: CostCents }): Spend {
  return addSpend(spend, { turns: reply.finale ? 0 : 1, usage: reply.usage, costCents: reply.costCents });
}
