import { ROOT_CONTEXT, type SpanContext, SpanKind, SpanStatusCode, TraceFlags } from "@opentelemetry/api";
import { type ExportResult, millisToHrTime } from "@opentelemetry/core";
import { OTLPTraceExporter as JsonExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { OTLPTraceExporter as ProtobufExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from "@opentelemetry/resources";
import {
  type ReadableSpan,
  SamplingDecision,
  type SpanExporter,
  TraceIdRatioBasedSampler,
} from "@opentelemetry/sdk-trace";
import { pause } from "../../infra/async/pause.ts";
import type { Log } from "../../infra/log.ts";
import type { TraceSettings } from "../../infra/otlp/settings.ts";
import { version } from "../../infra/version.ts";
import type { Span, SpanRef } from "../../machines/trace/span.ts";

const SPANS_PER_REQUEST = 512;
const RETRY_DELAY_MS = 1000;
const KINDS = { internal: SpanKind.INTERNAL, client: SpanKind.CLIENT, consumer: SpanKind.CONSUMER };
const SCOPE = { name: "stint", version };

/** Takes finished spans straight to an exporter. Nothing global is registered, and no context is tracked. */
export class Collector {
  readonly #exporter: SpanExporter;
  readonly #sampler: TraceIdRatioBasedSampler;
  readonly #log: Log;
  readonly #resource = defaultResource()
    .merge(resourceFromAttributes({ "service.name": "stint", "service.version": version }))
    .merge(detectResources({ detectors: [envDetector] }));

  constructor({ url, protocol, ratio }: TraceSettings, log: Log) {
    this.#exporter = protocol === "http/json" ? new JsonExporter({ url }) : new ProtobufExporter({ url });
    this.#sampler = new TraceIdRatioBasedSampler(ratio);
    this.#log = log;
  }

  samples(traceId: string): boolean {
    return this.#sampler.shouldSample(ROOT_CONTEXT, traceId).decision === SamplingDecision.RECORD_AND_SAMPLED;
  }

  async send(spans: Span[], stopping: AbortSignal): Promise<void> {
    for (let from = 0; from < spans.length; from += SPANS_PER_REQUEST) {
      const part = spans.slice(from, from + SPANS_PER_REQUEST).map((span) => this.#readable(span));
      await this.#deliver(part, stopping);
    }
  }

  close(): Promise<void> {
    return this.#exporter.shutdown();
  }

  /** Waits out a collector that is away. What one refuses with an HTTP status, OTLP forbids sending again. */
  async #deliver(spans: ReadableSpan[], stopping: AbortSignal): Promise<void> {
    do {
      const { error } = await new Promise<ExportResult>((resolve) => this.#exporter.export(spans, resolve));
      if (!error) return;
      const status = "code" in error && typeof error.code === "number" ? error.code : undefined;
      if (status)
        return this.#log.warn({ status, spans: spans.length }, "the collector refused spans; they are dropped");
      this.#log.warn({ reason: error.message }, "the collector is away; traces wait for it");
      await pause(RETRY_DELAY_MS, stopping);
    } while (!stopping.aborted);
  }

  #readable(span: Span): ReadableSpan {
    const { traceId, parentSpanId, link, startMs, endMs, error } = span;
    const attributes = Object.entries({ ...span.attributes, "error.type": error });
    return {
      name: span.name,
      kind: KINDS[span.kind],
      spanContext: () => contextOf(span),
      parentSpanContext: parentSpanId ? contextOf({ traceId, spanId: parentSpanId }) : undefined,
      links: link ? [{ context: contextOf(link) }] : [],
      startTime: millisToHrTime(startMs),
      endTime: millisToHrTime(endMs),
      duration: millisToHrTime(endMs - startMs),
      status: { code: error ? SpanStatusCode.ERROR : SpanStatusCode.UNSET },
      attributes: Object.fromEntries(attributes.filter(([, value]) => value !== undefined)),
      events: [],
      ended: true,
      resource: this.#resource,
      instrumentationScope: SCOPE,
      droppedAttributesCount: 0,
      droppedEventsCount: 0,
      droppedLinksCount: 0,
    };
  }
}

function contextOf({ traceId, spanId }: SpanRef): SpanContext {
  return { traceId, spanId, traceFlags: TraceFlags.SAMPLED };
}
