import { z } from "zod";
import type { Report } from "../../../machines/adapters/reports.ts";
import { AnthropicResult } from "../../../machines/adapters/wire.ts";
import type { ReplyPart } from "../../../schemas/conversation.ts";
import { Count } from "../../../schemas/names.ts";
import type { RunRequest } from "../../../schemas/run.ts";
import type { Usage } from "../../../schemas/usage.ts";
import { agentFailed, notLoggedIn } from "./failures.ts";

const Input = z.record(z.string(), z.unknown());
const Tokens = Count.catch(0);

const Part = z.union([
  z.object({ type: z.literal("text"), text: z.string() }),
  z.object({ thinking: z.string() }).transform(({ thinking }): ReplyPart => ({ type: "thinking", text: thinking })),
  z
    .object({ type: z.literal("tool_use"), id: z.string().min(1), name: z.string(), input: Input })
    .transform((call): ReplyPart => ({ ...call, type: "toolCall" })),
]);

const ReplyUsage = z
  .object({
    input_tokens: Count,
    output_tokens: Tokens,
    cache_read_input_tokens: Tokens,
    cache_creation_input_tokens: Tokens,
  })
  .transform((usage): Usage => ({
    inputTokens: usage.input_tokens + usage.cache_read_input_tokens + usage.cache_creation_input_tokens,
    outputTokens: usage.output_tokens,
    cacheReadTokens: usage.cache_read_input_tokens,
    cacheWriteTokens: usage.cache_creation_input_tokens,
    estimated: false,
  }));

const CallId = z.string().min(1).catch("unnamed");

const AskedCall = z.union([
  z
    .object({ tool_use_id: CallId, input: z.object({ tool_name: z.string(), tool_input: Input }) })
    .transform(({ tool_use_id: id, input }) => ({ id, name: input.tool_name, input: input.tool_input })),
  z
    .object({ tool_use_id: CallId, tool_name: z.string(), input: Input })
    .transform(({ tool_use_id: id, tool_name: name, input }) => ({ id, name, input })),
]);

const ControlRequest = z
  .looseObject({ subtype: z.string() })
  .catch({ subtype: "a request with no subtype" })
  .transform((request) => ({ subtype: request.subtype, call: AskedCall.safeParse(request).data }));
export type ControlRequest = z.infer<typeof ControlRequest>;

const Blocks = z.array(z.unknown()).catch([]);

/** The lines of Claude Code's stream-json that matter. There are many others, and each release adds some. */
export const ClaudeLine = z.discriminatedUnion("type", [
  z.object({ type: z.literal("control_request"), request_id: z.string(), request: ControlRequest }),
  z.object({
    type: z.literal("assistant"),
    error: z.string().optional().catch(undefined),
    message: z.object({ id: z.string().optional(), content: Blocks, usage: ReplyUsage.optional().catch(undefined) }),
  }),
  z.object({ type: z.literal("user"), message: z.object({ content: Blocks }) }),
  z.object({
    type: z.literal("result"),
    subtype: z.string().catch("success"),
    is_error: z.boolean().catch(false),
    result: z.string().catch(""),
    errors: z.array(z.string()).catch([]),
  }),
]);

/** A result's own counts are left aside: `num_turns` is one too many, and the cost runs on across a resume. */
export function reportsIn(line: z.infer<typeof ClaudeLine>, request: RunRequest): Report[] {
  switch (line.type) {
    case "assistant": {
      // Such a line is Claude Code's own, and the result repeats it.
      if (line.error)
        return line.error === "authentication_failed" ? [{ type: "ended", failure: notLoggedIn(request) }] : [];
      const { id: replyId, content, usage } = line.message;
      const parts = content.flatMap((block) => Part.safeParse(block).data ?? []);
      return parts.map((part) => ({ type: "said", part, replyId, usage }));
    }
    case "user":
      return line.message.content
        .flatMap((block) => AnthropicResult.safeParse(block).data ?? [])
        .map((result) => ({ type: "finished", ...result }));
    case "result": {
      const { subtype, is_error: isError, result, errors } = line;
      // A provider's failure comes as a success that is an error.
      if (subtype === "success" && !isError) return [{ type: "ended", answer: result }];
      if (subtype === "error_max_turns") return [{ type: "ended", limit: "turns" }];
      const code = subtype === "success" ? "adapter_failed" : subtype;
      return [{ type: "ended", failure: agentFailed(request, code, result || errors.join(" ") || subtype) }];
    }
    default:
      return [];
  }
}
