import type { Entity } from "../../schemas/events/entities.ts";
import type { SpaceEvent, WorkOrder } from "../../schemas/events/space.ts";
import type { Place } from "../../schemas/run.ts";

export interface QueuedMessage {
  messageId: string;
  text: string;
  postedAt: string;
}

/** An agent's one piece of work in a space, from its order until its closing message. */
export interface Work {
  order: WorkOrder;
  /** The agent's previous run in this space, whose tail the new one starts with. */
  previousRunId?: string;
  steering: QueuedMessage[];
  /** The chains that make up the work: the ordered one, and any that outlived it after a stop of one run only. */
  chains: string[];
  closed: string[];
}

export interface Space {
  /** Both are absent until the space exists. */
  workspace?: string;
  place?: Place;
  /** By agent id. */
  work: Partial<Record<string, Work>>;
  lastRunIds: Partial<Record<string, string>>;
}

export const spaceEntity: Entity<"space", Space> = {
  kind: "space",
  snapshotName: "space-1",
  initial: { work: {}, lastRunIds: {} },
  evolve: evolveSpace,
};

function evolveSpace(space: Space, event: SpaceEvent): Space {
  switch (event.type) {
    case "space.created":
      return { ...space, ...event.data };
    case "work.opened": {
      const order = event.data;
      const previousRunId = space.lastRunIds[order.agent.id];
      return withWork(space, { order, previousRunId, steering: [], chains: [order.runId], closed: [] });
    }
    case "work.steered": {
      const { agentId, ...message } = event.data;
      const work = space.work[agentId];
      return work ? withWork(space, { ...work, steering: [...work.steering, message] }) : space;
    }
    case "work.closed": {
      const { agentId } = event.data;
      const { [agentId]: open, ...others } = space.work;
      if (!open) return space;
      const work = afterClosing(open, event.data);
      if (!isFinished(work)) return withWork(space, work);
      return { ...space, work: others, lastRunIds: { ...space.lastRunIds, [agentId]: currentChain(work) } };
    }
    default:
      return space;
  }
}

function withWork(space: Space, work: Work): Space {
  return { ...space, work: { ...space.work, [work.order.agent.id]: work } };
}

type Closing = Extract<SpaceEvent, { type: "work.closed" }>["data"];

export function afterClosing(work: Work, { runId, continuesAs, settled }: Closing): Work {
  return {
    ...work,
    steering: work.steering.filter(({ messageId }) => !settled.includes(messageId)),
    closed: [...work.closed, runId],
    chains: continuesAs ? [...work.chains, continuesAs] : work.chains,
  };
}

export function isFinished(work: Work): boolean {
  return work.chains.every((runId) => work.closed.includes(runId));
}

/** The first run of the chain that is doing the work now. */
export function currentChain(work: Work): string {
  return work.chains.at(-1) ?? work.order.runId;
}
