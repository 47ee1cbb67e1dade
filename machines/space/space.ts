import type { Entity } from "../../schemas/events/entities.ts";
import type { RunCommand } from "../../schemas/events/run.ts";
import type { Author, NewSpaceEvent, SpaceMessage, SpaceOptions, WorkOrder } from "../../schemas/events/space.ts";
import { decideInTurn } from "../fold/in-turn.ts";
import { lastChars } from "../text/cut.ts";
import { allWork, currentChain, isFinished, type RecentMessage, type Space, type Work } from "./state.ts";

export const CONVERSATION_CHARS = 50_000;
/** About the length of its heading. It bounds the window of a space full of one-word messages. */
const MIN_MESSAGE_CHARS = 20;
const REMEMBERED_ORDERS = 200;
const MAX_MEMBERS = 100;

export const spaceEntity: Entity<"space", Space> = {
  kind: "space",
  snapshotName: "space-2",
  initial: {
    mode: "chat",
    isDeleted: false,
    members: [],
    todo: [],
    messageCount: 0,
    recent: [],
    asks: [],
    waiting: [],
    work: {},
    lastRunIds: {},
    settledRunIds: [],
    taken: [],
    hops: 0,
  },
  evolve: evolveSpace,
};

export const inTurn = decideInTurn<Space, NewSpaceEvent>(evolveSpace);

function evolveSpace(space: Space, event: NewSpaceEvent): Space {
  switch (event.type) {
    case "space.created":
    case "space.changed":
      return withOptions(space, event.data);
    case "space.taken_over": {
      const { commandId, ...heldBy } = event.data;
      return { ...commandAll(space, { type: "run.pause_requested", data: { commandId } }), heldBy };
    }
    case "space.handed_back":
      return {
        ...commandAll(space, { type: "run.resume_requested", data: { commandId: event.data.commandId } }),
        heldBy: undefined,
      };
    case "space.deleted":
      return { ...space, isDeleted: true };
    case "PurgeRequested":
      return { ...space, purging: [...(space.purging ?? []), ...event.data.runIds] };
    case "PurgeFinished":
      return { ...space, purging: space.purging?.filter((runId) => !event.data.runIds.includes(runId)) };
    case "todo.changed":
      return { ...space, todo: event.data.items };
    case "MessageReceived":
      return withMessage(space, event.data);
    case "work.asked":
      return { ...space, asks: [...space.asks, event.data], hops: space.hops + (event.data.byAgent ? 1 : 0) };
    case "work.dropped":
      return settle(without(space, event.data.runId), [event.data.runId]);
    case "work.queued": {
      const rest = without(space, event.data.runId);
      return { ...rest, waiting: [...rest.waiting, event.data] };
    }
    case "work.opened":
      return opened(without(space, event.data.runId), event.data);
    case "work.steered": {
      const work = space.work[event.data.agent.id];
      return work
        ? withWork(without(space, event.data.runId), { ...work, steering: [...work.steering, event.data] })
        : space;
    }
    case "work.closed":
      return closed(space, event.data);
    default:
      return space;
  }
}

/** What is not given stays. */
export function withOptions<Target extends SpaceOptions>(target: Target, options: SpaceOptions): Target {
  return { ...target, ...Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined)) };
}

function withMessage(space: Space, { messageId, author, text }: SpaceMessage): Space {
  const number = space.messageCount + 1;
  const recent = [...space.recent, { messageId, number, author, text: lastChars(text, CONVERSATION_CHARS) }];
  // The newest message is mostly the task, which the window does not count. So it is kept besides.
  let chars = -charsOf(recent.at(-1));
  const oldestKept = recent.findLastIndex((message) => (chars += charsOf(message)) >= CONVERSATION_CHARS);
  return {
    ...withMember(space, author),
    messageCount: number,
    recent: recent.slice(Math.max(0, oldestKept)),
    hops: author.kind === "person" ? 0 : space.hops,
  };
}

function charsOf(message: RecentMessage | undefined): number {
  return message ? Math.max(MIN_MESSAGE_CHARS, message.text.length) : 0;
}

function withMember(space: Space, member: Author): Space {
  const isKnown =
    member.kind === "system" || space.members.some(({ kind, name }) => kind === member.kind && name === member.name);
  return isKnown ? space : { ...space, members: [...space.members, member].slice(-MAX_MEMBERS) };
}

function opened(space: Space, order: WorkOrder): Space {
  const { id, name } = order.agent;
  const work = { order, previousRunId: space.lastRunIds[id], steering: [], chains: [order.runId], closed: [] };
  if (order.terms.shell) return withWork(space, work);
  return { ...withWork(withMember(space, { kind: "agent", name }), work), defaultAgent: space.defaultAgent ?? name };
}

function closed(space: Space, closing: Extract<NewSpaceEvent, { type: "work.closed" }>["data"]): Space {
  const { agentId, runId, continuesAs, settled } = closing;
  const { [agentId]: open, ...others } = space.work;
  if (!open) return space;
  const work: Work = {
    ...open,
    steering: open.steering.filter((order) => !settled.includes(order.runId)),
    closed: [...open.closed, runId],
    chains: continuesAs ? [...open.chains, continuesAs] : open.chains,
  };
  // Steering that came too late shares one new run, under the first one's id.
  const late = isFinished(work) ? work.steering : [];
  const taken = [
    ...space.taken,
    ...settled.map((steeringId) => ({ steeringId, runId })),
    ...late.map((each) => ({ steeringId: each.runId, runId: (late[0] ?? each).runId })),
  ];
  const after = { ...settle(space, [runId, ...settled]), taken: taken.slice(-REMEMBERED_ORDERS) };
  if (!isFinished(work)) return withWork(after, work);
  return { ...after, work: others, lastRunIds: { ...space.lastRunIds, [agentId]: currentChain(work) } };
}

function withWork(space: Space, work: Work): Space {
  return { ...space, work: { ...space.work, [work.order.agent.id]: work } };
}

function commandAll(space: Space, command: RunCommand): Space {
  return allWork(space).reduce(
    (state, work) => withWork(state, { ...work, commands: [...(work.commands ?? []), command] }),
    space,
  );
}

function without(space: Space, runId: string): Space {
  const isOther = (each: { runId: string }): boolean => each.runId !== runId;
  return { ...space, asks: space.asks.filter(isOther), waiting: space.waiting.filter(isOther) };
}

function settle(space: Space, runIds: string[]): Space {
  return { ...space, settledRunIds: [...space.settledRunIds, ...runIds].slice(-REMEMBERED_ORDERS) };
}
