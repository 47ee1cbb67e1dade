import type { Dated } from "../../schemas/events/catalogue.ts";
import type { EntityKind, NewEvent } from "../../schemas/events/entities.ts";
import type { RunEvent } from "../../schemas/events/run.ts";
import type { SpaceEvent } from "../../schemas/events/space.ts";
import type { RunIdentity } from "../../schemas/run.ts";
import { runLogEntity } from "../run/run-log.ts";
import { spaceEntity } from "../space/space.ts";

export const PURGED = "[purged]";

type Traced<Event> = Event & { id: string; correlationId: string };
type AnyEvent = Traced<Dated<NewEvent<EntityKind>>>;

/** What a purge is about. */
export interface Purged {
  /** The runs, and the orders that reached them as steering. */
  runIds: Set<string>;
  /** The messages that asked for them. */
  messageIds: Set<string>;
}

export function purgedIn(space: SpaceEvent[], family: string[]): Purged {
  const runIds = new Set(family);
  let state = spaceEntity.initial;
  for (const event of space) {
    state = spaceEntity.evolve(state, event);
    if (event.type !== "work.closed") continue;
    for (const { steeringId, runId } of state.taken) if (runIds.has(runId)) runIds.add(steeringId);
  }
  const messageIds = space.flatMap(
    ({ data }) => ("wake" in data && runIds.has(data.runId) && data.wake.messageId) || [],
  );
  return { runIds, messageIds: new Set(messageIds) };
}

/** What stays of a run: who it was, how it ended and what it spent. Its id is thereby never used again. */
export function remainsOf(history: Traced<RunEvent>[], at: string): Traced<RunEvent>[] {
  const log = history.reduce(runLogEntity.evolve, undefined);
  return history.flatMap((event): Traced<RunEvent>[] => {
    if (event.type === "run.requested") {
      const { handover: _handover, setup: _setup, ...request } = event.data;
      const { childRunId, subagents = [], startedAt, purgedAt = at } = log ?? {};
      return [
        { ...event, data: blankTerms(blankTask(request)) },
        {
          ...event,
          id: `${event.id}-purged`,
          type: "run.purged",
          data: { childRunId, subagents, startedAt, purgedAt },
        },
      ];
    }
    if (event.type !== "AgentRunCompleted") return [];
    const { deliverable: _deliverable, failure, ...ending } = event.data;
    // The run's machine takes an ending only if it counts as many subagents as the journal shows.
    const blanks = { answer: PURGED, failure: blankMessage(failure), subagents: { started: 0, counted: 0 } };
    return [{ ...event, data: { ...blankRetry(ending), ...blanks } }];
  });
}

/** Takes the runs' text out of another entity's history, and says which events held some, or once did. */
export function withoutText<Event extends AnyEvent>(
  history: Event[],
  purged: Purged,
): { events: Event[]; blankedIds: string[] } {
  const blankedIds: string[] = [];
  let isLastRunPurged = false;
  const events = history.map((event: AnyEvent) => {
    if (event.type === "ticket.run_ended") isLastRunPurged = purged.runIds.has(event.data.runId);
    const data =
      event.type === "TicketFinished"
        ? isLastRunPurged && { ...event.data, summary: PURGED }
        : blankData(event, purged);
    if (data) blankedIds.push(event.id);
    return (data ? { ...event, data } : event) as Event;
  });
  return { events, blankedIds };
}

function blankData({ type, data, correlationId }: AnyEvent, { runIds, messageIds }: Purged): object | false {
  const isTheirDoing = runIds.has(correlationId);
  switch (type) {
    case "MessageReceived": {
      // An agent's message belongs to the run that wrote it, whichever run it woke.
      const isAsking = data.author.kind !== "agent" && messageIds.has(data.messageId);
      const isTheirs = data.closes ? runIds.has(data.closes.runId) : !data.announced && (isTheirDoing || isAsking);
      return isTheirs && { ...data, text: PURGED };
    }
    case "work.asked":
    case "work.requested":
      return runIds.has(data.runId) && blankTask(data);
    case "work.queued":
    case "work.opened":
    case "work.steered":
      return runIds.has(data.runId) && { ...blankTask(data), terms: blankTerms(data.terms) };
    case "todo.changed":
      return isTheirDoing && { items: data.items.map((item) => ({ ...item, text: PURGED })) };
    case "delivery.requested":
      return (
        runIds.has(data.notice.runId ?? "") && { ...data, notice: { ...data.notice, title: PURGED, text: PURGED } }
      );
    case "ticket.run_ended":
    case "goal.segment_ended":
      return runIds.has(data.runId) && { ...data, summary: PURGED };
    case "ticket.child_reported":
      return runIds.has(data.lastRunId ?? "") && { ...data, summary: PURGED };
    case "goal.reached":
      return isTheirDoing && { summary: PURGED };
    case "TicketCommented":
      return isTheirDoing && { ...data, text: PURGED };
    case "TicketMoved":
    case "GoalEnded":
      return isTheirDoing && data.reason !== undefined && { ...data, reason: PURGED };
    case "pipeline.attempt_ended": {
      const { output: _output, deliverable: _deliverable, fault, ...result } = data.result;
      return (
        runIds.has(data.attemptId) && { ...data, result: { ...result, answer: PURGED, fault: blankMessage(fault) } }
      );
    }
    default:
      return false;
  }
}

function blankTask<Work extends Pick<RunIdentity, "retry"> & { task: string }>(work: Work): Work {
  return { ...blankRetry(work), task: PURGED };
}

function blankRetry<Work extends Pick<RunIdentity, "retry">>(work: Work): Work {
  return { ...work, retry: work.retry && { ...work.retry, summary: PURGED } };
}

function blankTerms<Terms extends { forkOf?: { runId: string; turn: number } }>(terms: Terms): Terms {
  return { ...terms, forkOf: terms.forkOf && { runId: terms.forkOf.runId, turn: terms.forkOf.turn } };
}

function blankMessage<Fault extends { message: string }>(fault: Fault | undefined): Fault | undefined {
  return fault && { ...fault, message: PURGED };
}
