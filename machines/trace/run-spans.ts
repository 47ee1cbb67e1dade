import type { StoredEvent } from "../../schemas/events/entities.ts";
import type { RunData } from "../../schemas/events/run.ts";
import type { Spend } from "../../schemas/usage.ts";
import { eventSpanId, runSpanId, type Span, traceIdOf } from "./span.ts";

type Event = StoredEvent<"run">;
export type Requested = Extract<Event, { type: "run.requested" }>;
type Step = Pick<Span, "name" | "kind" | "attributes" | "error"> & { elapsedMs: number };

/** A model chooses a call's name and id, and could put anything there. */
const IDENTIFIER = /^[\w.:-]{1,128}$/;

/** The span that an event of a run's journal ends, if any, as OpenTelemetry's GenAI conventions name it. */
export function spanEndedBy(event: Event, requested: Requested): Span | undefined {
  const request = requested.data;
  const traceId = traceIdOf(request.rootRunId);
  const endMs = Date.parse(event.at);
  const common = {
    "gen_ai.conversation.id": request.spaceId,
    "stint.workspace": request.workspace,
    "stint.run.id": request.runId,
  };
  if (event.type === "AgentRunCompleted") {
    const { attributes, ...run } = invocation(request, event.data);
    const ids = { traceId, spanId: runSpanId(request.runId), parentSpanId: eventSpanId(requested.id) };
    const startMs = Math.min(Date.parse(requested.at), endMs);
    return { ...run, ...ids, startMs, endMs, attributes: { ...common, ...attributes } };
  }
  const step = stepOf(event, request);
  if (!step) return undefined;
  const { elapsedMs, attributes, ...rest } = step;
  const ids = { traceId, spanId: eventSpanId(event.id), parentSpanId: runSpanId(request.runId) };
  return { ...rest, ...ids, startMs: endMs - elapsedMs, endMs, attributes: { ...common, ...attributes } };
}

function invocation(request: Requested["data"], ending: RunData<"AgentRunCompleted">): Omit<Step, "elapsedMs"> {
  const { agent, relation, shell } = request;
  const error = ending.failure?.family;
  const attributes = { "stint.run.status": ending.status, "stint.run.relation": relation };
  if (shell) return { name: "shell step", kind: "internal", error, attributes };
  return {
    name: `invoke_agent ${agent.name}`,
    kind: "internal",
    error,
    attributes: {
      ...attributes,
      ...modelOf(request.settings.model),
      ...spendOf(ending.own),
      "gen_ai.operation.name": "invoke_agent",
      "gen_ai.agent.id": agent.id,
      "gen_ai.agent.name": agent.name,
      "stint.run.turns": ending.own.turns,
    },
  };
}

function stepOf(event: Event, request: Requested["data"]): Step | undefined {
  const modelCall = (elapsedMs: number, attributes: Span["attributes"], error?: string): Step => {
    const embedder = event.type === "model.spent" ? event.data.embeddingModel : undefined;
    const operation = embedder ? "embeddings" : "chat";
    const model = modelOf(embedder ?? request.settings.model);
    const all = { "gen_ai.operation.name": operation, "stint.event.type": event.type, ...model, ...attributes };
    return { name: `${operation} ${model["gen_ai.request.model"]}`, kind: "client", elapsedMs, error, attributes: all };
  };
  switch (event.type) {
    case "model.replied":
    case "model.spent":
    case "context.summarised":
      return modelCall(event.data.elapsedMs, spendOf(event.data));
    case "model.failed": {
      const { elapsedMs, retryAt = event.at, kind } = event.data;
      const backOffMs = Math.max(0, Date.parse(retryAt) - Date.parse(event.at));
      return modelCall(Math.max(0, elapsedMs - backOffMs), {}, kind);
    }
    case "tool.completed":
      return toolCall(event.data);
    default:
      return undefined;
  }
}

function toolCall({ name, callId, elapsedMs, isError, denied, lost }: RunData<"tool.completed">): Step {
  const tool = IDENTIFIER.test(name) ? name : "unknown";
  return {
    name: `execute_tool ${tool}`,
    kind: "internal",
    elapsedMs,
    error: denied ? "denied" : lost ? "lost" : isError ? "tool_error" : undefined,
    attributes: {
      "gen_ai.operation.name": "execute_tool",
      "gen_ai.tool.name": tool,
      "gen_ai.tool.type": "function",
      "gen_ai.tool.call.id": IDENTIFIER.test(callId) ? callId : undefined,
    },
  };
}

function modelOf(model: string): Span["attributes"] {
  const [provider, ...id] = model.split("/");
  return { "gen_ai.provider.name": provider, "gen_ai.request.model": id.join("/") };
}

function spendOf({ usage, costCents }: Omit<Spend, "turns">): Span["attributes"] {
  return {
    "gen_ai.usage.input_tokens": usage.inputTokens,
    "gen_ai.usage.output_tokens": usage.outputTokens,
    "gen_ai.usage.cache_read.input_tokens": usage.cacheReadTokens,
    "gen_ai.usage.cache_creation.input_tokens": usage.cacheWriteTokens,
    "stint.cost.cents": costCents ?? undefined,
  };
}
