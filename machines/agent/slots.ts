import type { AgentEvent, NewAgentEvent, SlotRequest } from "../../schemas/events/agent.ts";
import type { Entity } from "../../schemas/events/entities.ts";

/** Who is at work under an agent's max_concurrent_runs, and who waits, oldest first. */
export interface Slots {
  held: SlotRequest[];
  queue: SlotRequest[];
}

type Slot = Pick<SlotRequest, "runId" | "item">;

export const slotsEntity: Entity<"agent", Slots> = {
  kind: "agent",
  snapshotName: "slots-1",
  initial: { held: [], queue: [] },
  evolve: evolveSlots,
};

function evolveSlots(slots: Slots, event: NewAgentEvent | AgentEvent): Slots {
  const { held, queue } = slots;
  const isIt = sameSlot(event.data);
  const isOther = (slot: Slot): boolean => !isIt(slot);
  switch (event.type) {
    case "slot.requested": {
      const place = queue.findLastIndex(({ since }) => since <= event.data.since) + 1;
      return { held, queue: queue.toSpliced(place, 0, event.data) };
    }
    case "slot.granted":
      return { held: [...held, ...queue.filter(isIt)], queue: queue.filter(isOther) };
    case "slot.released":
      return { held: held.filter(isOther), queue: queue.filter(isOther) };
  }
}

function sameSlot({ runId, item }: Slot): (other: Slot) => boolean {
  return (other) => other.runId === runId && other.item === item;
}

export function holdsSlot({ held }: Slots, slot: Slot): boolean {
  return held.some(sameSlot(slot));
}

export function requestSlot(slots: Slots, request: SlotRequest): NewAgentEvent[] {
  if (holdsSlot(slots, request) || slots.queue.some(sameSlot(request))) return [];
  return withGrants(slots, [{ type: "slot.requested", data: request }]);
}

/** Frees what the run holds for work items up to `item`. A later item may already have a slot of its own. */
export function releaseSlots(slots: Slots, { runId, item }: Slot): NewAgentEvent[] {
  const spent = [...slots.held, ...slots.queue].filter((slot) => slot.runId === runId && slot.item <= item);
  return withGrants(
    slots,
    spent.map((slot) => ({ type: "slot.released", data: { runId, item: slot.item } })),
  );
}

function withGrants(slots: Slots, events: NewAgentEvent[]): NewAgentEvent[] {
  const { held, queue } = events.reduce(evolveSlots, slots);
  const firstToWait = queue.findIndex(({ limit }, ahead) => held.length + ahead >= limit);
  const admitted = firstToWait === -1 ? queue : queue.slice(0, firstToWait);
  return [
    ...events,
    ...admitted.map(({ runId, item }): NewAgentEvent => ({ type: "slot.granted", data: { runId, item } })),
  ];
}
