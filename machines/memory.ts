import { StintError } from "../schemas/errors.ts";
import type { Entity } from "../schemas/events/entities.ts";
import type { Fact, NewMemoryEvent } from "../schemas/events/memory.ts";
import { deriveId } from "./derive-id.ts";

export const FACTS_IN_PROMPT = 20;
const MAX_FACTS = 10_000;

/** A workspace's memory. Older facts are known here only by their ids, and are found through the search index. */
export interface Memory {
  factIds: string[];
  /** Newest first. A small memory is all here, and so needs no search. */
  newest: Fact[];
  lastNumber: number;
}

export const memoryEntity: Entity<"memory", Memory> = {
  kind: "memory",
  snapshotName: "memory-1",
  initial: { factIds: [], newest: [], lastNumber: 0 },
  evolve(memory, { type, data }) {
    const factIds = memory.factIds.filter((id) => id !== data.factId);
    const newest = memory.newest.filter(({ factId }) => factId !== data.factId);
    if (type === "memory.forgotten") return { ...memory, factIds, newest };
    return {
      factIds: [...factIds, data.factId],
      newest: [data, ...newest].slice(0, FACTS_IN_PROMPT),
      lastNumber: data.number,
    };
  },
};

export function needsSearch({ factIds, newest }: Memory): boolean {
  return factIds.length > newest.length;
}

/** The same words are the same fact, so saving them again adds nothing. */
export function factIdOf(text: string): string {
  return deriveId("fact", text.trim().replace(/\s+/g, " "));
}

export function saveFact(memory: Memory, fact: Omit<Fact, "factId" | "number">): NewMemoryEvent[] {
  const factId = factIdOf(fact.text);
  if (memory.factIds.includes(factId)) return [];
  if (memory.factIds.length >= MAX_FACTS)
    throw new StintError("conflict", "memory_full", "The memory holds 10,000 facts, and is full. Forget some first.");
  return [{ type: "memory.saved", data: { ...fact, factId, number: memory.lastNumber + 1 } }];
}

export function forgetFact(memory: Memory, factId: string): NewMemoryEvent[] {
  if (memory.factIds.includes(factId)) return [{ type: "memory.forgotten", data: { factId } }];
  throw new StintError(
    "notFound",
    "fact_not_found",
    `There is no fact ${factId}. Take the id from search_memory, or from stint memory ls.`,
  );
}

/** The index may lag, and so still hold a fact that has been forgotten. */
export function stillKnown({ factIds }: Memory, found: readonly Fact[]): Fact[] {
  return found.filter(({ factId }) => factIds.includes(factId));
}

/** What was found for the task, filled up with the newest. */
export function factsForPrompt(memory: Memory, found: readonly Fact[]): Fact[] {
  const byId = new Map([...stillKnown(memory, found), ...memory.newest].map((fact) => [fact.factId, fact]));
  return [...byId.values()].slice(0, FACTS_IN_PROMPT);
}

export function renderFact({ factId, text }: Fact): string {
  return `[${factId}] ${text}`;
}
