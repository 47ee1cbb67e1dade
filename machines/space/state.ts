import type { RunCommand } from "../../schemas/events/run.ts";
import type { Author, Holder, SpaceOptions, TodoItem, WorkOrder } from "../../schemas/events/space.ts";
import type { Ask } from "../../schemas/events/work.ts";
import type { Mode } from "../../schemas/mode.ts";
import type { Place } from "../../schemas/run.ts";

/** An agent's one piece of work in a space, from its order until its closing message. */
export interface Work {
  order: WorkOrder;
  /** The agent's previous run in this space, whose tail the new one starts with. */
  previousRunId?: string;
  steering: (WorkOrder & { postedAt: string })[];
  /** The pauses and resumes that a person's taking over and handing back mean for it, in order. */
  commands?: RunCommand[];
  /** The chains that make up the work: the ordered one, and any that outlived it after a stop of one run only. */
  chains: string[];
  closed: string[];
}

export interface RecentMessage {
  messageId: string;
  /** Counted from 1. */
  number: number;
  author: Author;
  text: string;
}

/** Bounded however long the conversation gets, so that a dispatch costs the same at any length. */
export interface Space extends SpaceOptions {
  /** Both are absent until the space exists. */
  workspace?: string;
  place?: Place;
  mode: Mode;
  isDeleted: boolean;
  heldBy?: Holder;
  members: Author[];
  /** Who gets a message that names nobody. */
  defaultAgent?: string;
  todo: TodoItem[];
  messageCount: number;
  /** The end of the conversation, oldest first. */
  recent: RecentMessage[];
  asks: Ask[];
  waiting: WorkOrder[];
  /** By agent id. */
  work: Partial<Record<string, Work>>;
  lastRunIds: Partial<Record<string, string>>;
  /** Orders that were dealt with lately, so that one which is delivered again is known. */
  settledRunIds: string[];
  /** Which run took each recent piece of steering. */
  taken: { steeringId: string; runId: string }[];
  /** The runs whose purge is under way. */
  purging?: string[];
  /** How often agents have called on agents since a person last spoke. */
  hops: number;
}

export function allWork({ work }: Space): Work[] {
  return Object.values(work).filter((each) => each !== undefined);
}

/** Every order that is under way or still to come. */
export function openOrders(space: Space): WorkOrder[] {
  return [...space.waiting, ...allWork(space).flatMap(({ order, steering }) => [order, ...steering])];
}

export function isFinished(work: Work): boolean {
  return work.chains.every((runId) => work.closed.includes(runId));
}

/** The first run of the chain that is doing the work now. */
export function currentChain(work: Work): string {
  return work.chains.at(-1) ?? work.order.runId;
}

export interface Taker {
  runId: string;
  isFinal: boolean;
}

/** The run that has a piece of steering now. */
export function takerOf(space: Space, steeringId: string): Taker | undefined {
  const work = allWork(space).find(({ steering }) => steering.some(({ runId }) => runId === steeringId));
  if (work) return { runId: currentChain(work), isFinal: false };
  const taken = space.taken.find((each) => each.steeringId === steeringId);
  return taken && { runId: taken.runId, isFinal: true };
}
