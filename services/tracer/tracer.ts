import { LRUCache } from "lru-cache";
import { inBatches } from "../../infra/async/batches.ts";
import { Pace } from "../../infra/async/pace.ts";
import { keepRunning, type Service } from "../../infra/async/service.ts";
import { followStream } from "../../infra/nats/follow.ts";
import { openEnvelope } from "../../infra/nats/reactor.ts";
import { traceSettings } from "../../infra/otlp/settings.ts";
import type { Platform } from "../../infra/platform.ts";
import { type Cause, eventSpan } from "../../machines/trace/event-span.ts";
import { type Requested, spanEndedBy } from "../../machines/trace/run-spans.ts";
import { type Span, traceIdOf } from "../../machines/trace/span.ts";
import { type CloudEvent, EVENTS_STREAM, specOf } from "../../schemas/events/public.ts";
import { Collector } from "./collector.ts";

const SERVICE = "tracer";
/** How many events back a cause is still found. That many are read again at a start. */
const REMEMBERED_EVENTS = 20_000;
const MAX_BATCH_EVENTS = 256;
const GATHER_MS = 250;

/** Makes spans from what is already recorded, so that tracing adds nothing to a run's own work. */
export async function startTracer(shared: Platform): Promise<Service> {
  const platform = { ...shared, log: shared.log.child({ service: SERVICE }) };
  const { store, checkpoints, log } = platform;
  const collector = new Collector(traceSettings(platform.env), log);
  // The first tracer of a store begins with the present.
  if ((await checkpoints.get(SERVICE, 0)) === 0) {
    const { state } = await store.outages.waitOut(() => store.manager.streams.info(EVENTS_STREAM));
    await checkpoints.advance(SERVICE, 0, state.last_seq);
  }
  const tracing = keepRunning(log, (stopping) => trace(platform, collector, stopping));
  return { stop: () => tracing.stop().then(() => collector.close()) };
}

/**
 * Every copy reads the whole public stream, in which a cause always comes before its reactions. The copy that moves the
 * checkpoint past an event exports it.
 */
async function trace(platform: Platform, collector: Collector, stopping: AbortSignal): Promise<void> {
  const { store, checkpoints } = platform;
  const causes = new LRUCache<string, Cause>({ max: REMEMBERED_EVENTS });
  const afterSeq = Math.max(0, (await checkpoints.get(SERVICE, 0)) - REMEMBERED_EVENTS);
  const pace = new Pace(GATHER_MS);
  const messages = followStream(store, { stream: EVENTS_STREAM, afterSeq }, stopping);
  for await (const batch of inBatches(messages, MAX_BATCH_EVENTS)) {
    if (stopping.aborted) return;
    const takenUpTo = await checkpoints.advance(SERVICE, 0, batch.at(-1)?.seq ?? 0);
    const spans: Span[] = [];
    const endedRuns: string[] = [];
    for (const message of batch) {
      const { event } = openEnvelope(SERVICE, message);
      if (!event || isStep(event) || causes.has(event.id)) continue;
      const { id, correlationid, subject, time, causationid = "" } = event;
      causes.set(id, { id, correlationid, subject, time });
      if (message.seq <= takenUpTo || !collector.samples(traceIdOf(correlationid))) continue;
      spans.push(eventSpan(event, causes.get(causationid)));
      if (event.type === "AgentRunCompleted") endedRuns.push(subject);
    }
    const ofRuns = await Promise.all(endedRuns.map((runId) => spansOfRun(platform, runId)));
    await collector.send([spans, ...ofRuns].flat(), stopping);
    if (batch.length < MAX_BATCH_EVENTS / 2) await pace.nextRound(stopping);
  }
}

/** Steps are public only on request, so their spans always come from the journal. */
function isStep({ entitykind, type }: CloudEvent): boolean {
  return specOf(entitykind, type)?.step === true;
}

async function spansOfRun({ journal, log }: Platform, runId: string): Promise<Span[]> {
  const spans: Span[] = [];
  let requested: Requested | undefined;
  try {
    for await (const { events } of journal.read({ kind: "run", id: runId })) {
      for (const event of events) {
        if (event.type === "run.requested") requested = event;
        const span = requested && spanEndedBy(event, requested);
        if (span) spans.push(span);
      }
    }
  } catch (err) {
    log.warn({ err, runId }, "a run's journal cannot be read; its trace is incomplete");
  }
  return spans;
}
