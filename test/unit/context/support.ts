import { countTokens } from "gpt-tokenizer/encoding/cl100k_base";
import { expect } from "vitest";
import { withUniqueCallIds } from "../../../machines/context/call-ids.ts";
import { evolveConversation } from "../../../machines/context/conversation.ts";
import { estimateUsage } from "../../../machines/context/estimate.ts";
import { type ContextPlan, planContext } from "../../../machines/context/plan.ts";
import { emptyConversation, requestOf } from "../../../machines/context/state.ts";
import type { Message, ModelRequest, ReplyPart, ToolCall, ToolResult } from "../../../schemas/conversation.ts";
import { type NewRunEvent, type RunEvent, runEvents } from "../../../schemas/events/run.ts";
import type { Handover } from "../../../schemas/run.ts";
import { type AgentLayer, RunSettings } from "../../../schemas/settings/agent.ts";
import type { Usage } from "../../../schemas/usage.ts";

const repeated = (unit: string) => (chars: number) => unit.repeat(Math.ceil(chars / unit.length));
const bytes = Buffer.from(Array.from({ length: 768 }, (_, i) => Math.floor(Math.sin(i + 1) * 1e6) & 255));

/** Texts of about so many characters, from sparse to dense. */
export const texts = {
  prose: repeated("The worker folds its journal, then asks the machine what it should do next. "),
  code: repeated("  const rows = await db.selectFrom('runs').where('id', '=', runId).execute();\n"),
  base64: repeated(bytes.toString("base64")),
  cjk: repeated("工作进程折叠日志，然后询问状态机下一步该做什么。"),
  emoji: repeated("🧪🚀 a😀 👩‍💻\n"),
};

export const usageOf = (inputTokens: number): Usage => ({
  inputTokens,
  outputTokens: 0,
  cacheReadTokens: 0,
  cacheWriteTokens: 0,
  estimated: false,
});

export const call = (id: string, input: ToolCall["input"] = { command: `echo ${id}` }): ToolCall => ({
  type: "toolCall",
  id,
  name: "bash",
  input,
});

const counted = new WeakMap<object, number>();

function cached(key: object, count: () => number) {
  if (!counted.has(key)) counted.set(key, count());
  return counted.get(key)!;
}

function countMessage(message: Message) {
  if (message.role === "user") return countTokens(message.text);
  if (message.role === "tool") return countTokens(message.output) + 8 + 1500 * (message.attachments?.length ?? 0);
  return countTokens(message.parts.map((part) => ("text" in part ? part.text : JSON.stringify(part))).join("\n"));
}

/** A request's size by a real tokenizer, which shares nothing with the estimate. */
export function trueTokens({ system, tools, messages }: ModelRequest) {
  const preamble = cached(tools, () => countTokens(system + JSON.stringify(tools)));
  return messages.reduce((sum, message) => sum + 4 + cached(message, () => countMessage(message)), preamble);
}

export interface Options {
  window?: number;
  /** The provider refuses requests above this. */
  trueWindow?: number;
  statesWindow?: boolean;
  settings?: AgentLayer;
  task?: string;
  cutTask?: string;
  system?: string;
  restartAttempt?: number;
  handover?: Handover;
  /** The input tokens that the provider reports, given the true count. */
  report?: (tokens: number) => number | undefined;
  summary?: string;
  onRequest?: (request: ModelRequest, purpose: "turn" | "summary") => void;
}

/** Plays the worker and the provider around a conversation. */
export class Simulation {
  conversation = emptyConversation;
  readonly events: RunEvent[] = [];
  readonly refused: ModelRequest[] = [];
  private readonly options: Options;

  constructor(options: Options = {}) {
    this.options = options;
    const { task = "Fix the build.", restartAttempt = 0, handover, window = 32_000 } = options;
    const settings = RunSettings.parse({ model: "openai/test", ...options.settings });
    const tools = [{ name: "bash", description: "Runs a command.", inputSchema: { type: "object" } }];
    const system = options.system ?? texts.prose(2000);
    this.record({ type: "run.requested", data: { task, settings, restartAttempt, handover } } as NewRunEvent);
    this.record({
      type: "run.started",
      data: { system, tools, windowTokens: window, task: options.cutTask },
    } as unknown as NewRunEvent);
  }

  get request() {
    return requestOf(this.conversation);
  }

  record(event: NewRunEvent) {
    const dated = { ...event, at: "2026-01-01T00:00:00.000Z" };
    this.events.push(dated);
    this.conversation = evolveConversation(this.conversation, dated);
  }

  recorded<Type extends RunEvent["type"]>(type: Type) {
    return this.events.filter((event): event is Extract<RunEvent, { type: Type }> => event.type === type);
  }

  steer(...messages: string[]) {
    this.record({ type: "steering.delivered", data: { messages: messages.map((text) => ({ commandId: "c", text })) } });
  }

  overflow(windowTokens?: number) {
    this.record({
      type: "model.failed",
      data: { kind: "overflow", code: "context_overflow", message: "Too long.", windowTokens, elapsedMs: 1 },
    });
  }

  /** Follows the plan until the provider takes a request, or the run fails. */
  prepare(): ContextPlan {
    for (let step = 0; step < 30; step++) {
      const plan = planContext(this.conversation);
      if (plan.do === "fail") return plan;
      if (plan.do === "record") {
        runEvents[plan.event.type].data.parse(plan.event.data);
        this.record(plan.event);
      } else if (plan.do === "send") {
        if (this.accepts(this.request, "turn")) return plan;
      } else if (this.accepts(plan.request, "summary")) {
        const { summary = texts.prose(600) } = this.options;
        const data = { messageCount: plan.messageCount, summary, usage: usageOf(1), costCents: 0, elapsedMs: 1 };
        this.record({ type: "context.summarised", data });
      }
    }
    throw new Error("The plan makes no progress.");
  }

  reply(given: ReplyPart[]) {
    const parts = withUniqueCallIds(this.conversation, given);
    const { report = (tokens: number) => tokens } = this.options;
    const reported = report(trueTokens(this.request));
    const usage = reported === undefined ? estimateUsage(this.conversation, parts) : usageOf(reported);
    this.record({ type: "model.replied", data: { parts, usage, truncated: false, costCents: 0, elapsedMs: 1 } });
    return parts.filter((part) => part.type === "toolCall");
  }

  complete({ id, name }: ToolCall, result: string | Partial<ToolResult>) {
    const given = typeof result === "string" ? { output: result } : result;
    const data = { callId: id, name, output: "", isError: false, exitCode: 0, elapsedMs: 1, ...given };
    this.record({ type: "tool.completed", data });
  }

  /** One turn with a call for each result. */
  turn(...results: (string | Partial<ToolResult>)[]) {
    expect(this.prepare()).toEqual({ do: "send" });
    const calls = this.reply(results.map((_, index) => call(`t${this.conversation.replies + 1}_${index}`)));
    calls.forEach((made, index) => this.complete(made, results[index]!));
  }

  turns(count: number, result: string | Partial<ToolResult>) {
    for (let turn = 0; turn < count; turn++) this.turn(result);
  }

  private accepts(request: ModelRequest, purpose: "turn" | "summary") {
    const { trueWindow = Infinity, statesWindow, onRequest } = this.options;
    onRequest?.(request, purpose);
    if (trueTokens(request) <= trueWindow) return true;
    this.refused.push(request);
    this.overflow(statesWindow ? trueWindow : undefined);
    return false;
  }
}

export const resultsOf = ({ messages }: ModelRequest) => messages.filter((message) => message.role === "tool");
export const isStub = ({ output }: { output: string }) => output.startsWith("[bash result pruned");
