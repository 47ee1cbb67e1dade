import { StintError } from "../../schemas/errors.ts";

const PROTOCOLS = ["http/protobuf", "http/json"];

export interface TraceSettings {
  /** Undefined for the exporter's default, a collector on this host. */
  url: string | undefined;
  protocol: string;
  /** The share of traces that is kept. */
  ratio: number;
}

/** By OpenTelemetry's standard variables. Its SDKs export by default; Stint does so only when one of them asks. */
export function wantsTraces(env: NodeJS.ProcessEnv): boolean {
  if (env.OTEL_SDK_DISABLED?.toLowerCase() === "true") return false;
  if (env.OTEL_TRACES_EXPORTER) return /\botlp\b/i.test(env.OTEL_TRACES_EXPORTER);
  return Boolean(env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT || env.OTEL_EXPORTER_OTLP_ENDPOINT);
}

export function traceSettings(env: NodeJS.ProcessEnv): TraceSettings {
  if (!wantsTraces(env)) refuse("The tracer has nowhere to send traces. Set OTEL_EXPORTER_OTLP_ENDPOINT.");
  const base = env.OTEL_EXPORTER_OTLP_ENDPOINT?.replace(/\/$/, "");
  const url = env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT || (base ? `${base}/v1/traces` : undefined);
  // The exporter would send to its default address instead.
  if (url && !/^https?:$/.test(URL.parse(url)?.protocol ?? ""))
    refuse("The OTLP endpoint is not a URL. Write it as in OTEL_EXPORTER_OTLP_ENDPOINT=http://collector:4318.");
  const protocol = env.OTEL_EXPORTER_OTLP_TRACES_PROTOCOL || env.OTEL_EXPORTER_OTLP_PROTOCOL || "http/protobuf";
  if (!PROTOCOLS.includes(protocol)) {
    refuse(
      `Stint cannot send traces by ${protocol}. Set OTEL_EXPORTER_OTLP_TRACES_PROTOCOL to ${PROTOCOLS.join(" or ")}, ` +
        "or OTEL_TRACES_EXPORTER to none.",
    );
  }
  return { url, protocol, ratio: ratioIn(env) };
}

/** A trace is kept or dropped whole, so each sampler and its parent-based form are the same. */
function ratioIn({ OTEL_TRACES_SAMPLER: sampler, OTEL_TRACES_SAMPLER_ARG: argument }: NodeJS.ProcessEnv): number {
  const ratios: Record<string, number> = { always_on: 1, always_off: 0, traceidratio: Number(argument || 1) };
  const ratio = ratios[(sampler || "always_on").replace(/^parentbased_/, "")] ?? NaN;
  if (ratio >= 0 && ratio <= 1) return ratio;
  return refuse(
    "Set OTEL_TRACES_SAMPLER to always_on, always_off or traceidratio, and OTEL_TRACES_SAMPLER_ARG to a number from 0 to 1.",
  );
}

function refuse(message: string): never {
  throw new StintError("invalid", "environment_invalid", message);
}
