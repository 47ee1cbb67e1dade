import { followStream } from "../../../../infra/nats/follow.ts";
import { getMessage } from "../../../../infra/nats/read.ts";
import type { Store } from "../../../../infra/nats/store.ts";
import type { EventFilter, StreamedEvent } from "../../../../schemas/api/replay.ts";
import { StintError } from "../../../../schemas/errors.ts";
import { catalogues } from "../../../../schemas/events/entities.ts";
import { type CloudEvent, EVENTS_STREAM, eventSubject, specOf } from "../../../../schemas/events/public.ts";

/** A wrong name would otherwise look like a quiet stream. */
export function typesIn({ type = "" }: EventFilter): string[] {
  const types = type.split(",").filter(Boolean);
  const unknown = types.find((each) => !Object.keys(catalogues).some((kind) => specOf(kind, each)?.published));
  if (unknown === undefined) return types;
  const message = `Stint publishes no event "${unknown}". Choose one such as AgentRunCompleted from docs/events.md.`;
  throw new StintError("invalid", "event_type_unknown", message);
}

export async function* readPublicEvents(
  store: Store,
  filter: EventFilter,
  types: string[],
  signal: AbortSignal,
): AsyncGenerator<StreamedEvent> {
  const subject = eventSubject(filter.workspace ?? "*", (types.length === 1 && types[0]) || ">");
  const sinceMs = filter.since ? Date.parse(filter.since) : 0;
  const lastSeq = (await getMessage(store, EVENTS_STREAM, { last_by_subj: subject }))?.seq ?? 0;
  const afterSeq = await lastStoredBefore(store, sinceMs, filter.afterSeq, lastSeq);
  if (!filter.follow && afterSeq >= lastSeq) return;
  for await (const message of followStream(store, { stream: EVENTS_STREAM, subject, afterSeq }, signal)) {
    const event = message.json<CloudEvent>();
    // An event is stored a moment after it happened, or much later if the relay was down.
    const isWanted = Date.parse(event.time) >= sinceMs && (types.length === 0 || types.includes(event.type));
    if (isWanted) yield { seq: message.seq, ...event };
    if (!filter.follow && message.seq >= lastSeq) return;
  }
}

/** A binary search between two sequences. */
async function lastStoredBefore(store: Store, timeMs: number, low: number, high: number): Promise<number> {
  if (timeMs <= 0 || low >= high) return low;
  const seq = Math.ceil((low + high) / 2);
  const next = await getMessage(store, EVENTS_STREAM, { seq, next_by_subj: eventSubject("*", ">") });
  return next && Date.parse(next.time) < timeMs
    ? lastStoredBefore(store, timeMs, seq, high)
    : lastStoredBefore(store, timeMs, low, seq - 1);
}
