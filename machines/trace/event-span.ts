import type { CloudEvent } from "../../schemas/events/public.ts";
import { eventSpanId, runSpanId, type Span, traceIdOf } from "./span.ts";

export type Cause = Pick<CloudEvent, "id" | "correlationid" | "subject" | "time">;

/**
 * What happens to a run stands under that run. Any other event is a reaction: it lasts from its cause until it was
 * recorded, and stands under that cause, or links to it when that is in another trace.
 */
export function eventSpan(event: CloudEvent, cause: Cause | undefined): Span {
  const isInRun = event.entitykind === "run" && event.type !== "run.requested";
  const from = cause && { traceId: traceIdOf(cause.correlationid), spanId: eventSpanId(cause.id) };
  const isUnderCause = !isInRun && cause?.correlationid === event.correlationid;
  const endMs = Date.parse(event.time);
  return {
    traceId: traceIdOf(event.correlationid),
    spanId: eventSpanId(event.id),
    parentSpanId: isInRun ? runSpanId(event.subject) : isUnderCause ? from?.spanId : undefined,
    link: isUnderCause || (isInRun && cause?.subject === event.subject) ? undefined : from,
    name: event.type,
    kind: cause && !isInRun ? "consumer" : "internal",
    // Two hosts' clocks may disagree.
    startMs: cause && !isInRun ? Math.min(Date.parse(cause.time), endMs) : endMs,
    endMs,
    attributes: {
      "cloudevents.event_id": event.id,
      "cloudevents.event_source": event.source,
      "cloudevents.event_subject": event.subject,
      "cloudevents.event_type": event.type,
      "stint.workspace": event.workspace,
      "stint.correlation.id": event.correlationid,
      "stint.causation.id": event.causationid,
    },
  };
}
