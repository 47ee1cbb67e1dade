import { hash } from "node:crypto";

/** A finished span. Its ids derive from the journal's, so any process that makes it makes the same. */
export interface Span extends SpanRef {
  name: string;
  kind: "internal" | "client" | "consumer";
  parentSpanId?: string;
  link?: SpanRef;
  startMs: number;
  endMs: number;
  /** Names, ids and numbers only: never what a user, a model or a tool wrote. */
  attributes: Record<string, string | number | boolean | undefined>;
  /** The kind of failure, if it failed. */
  error?: string;
}

export interface SpanRef {
  traceId: string;
  spanId: string;
}

const digest = (text: string, length: number): string => hash("sha256", text).slice(0, length);

/** All that was done for one piece of work is one trace. */
export const traceIdOf = (correlationId: string): string => digest(correlationId, 32);

export const eventSpanId = (eventId: string): string => digest(`event.${eventId}`, 16);

export const runSpanId = (runId: string): string => digest(`run.${runId}`, 16);
