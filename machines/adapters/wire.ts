import { z } from "zod";
import type { CallResult } from "./reports.ts";

/** A string or a list of blocks, in every provider's format. Gives the text alone. */
const Content = z
  .union([
    z.string(),
    z
      .array(z.looseObject({ text: z.string().catch("") }))
      .transform((blocks) => blocks.map(({ text }) => text).join("\n")),
  ])
  .catch("");

export const AnthropicResult = z
  .object({ tool_use_id: z.string(), content: Content, is_error: z.boolean().catch(false) })
  .transform((block) => ({ callId: block.tool_use_id, output: block.content, isError: block.is_error }));

const Result = z.union([
  AnthropicResult,
  z
    .object({ tool_call_id: z.string(), content: Content })
    .transform((message) => ({ callId: message.tool_call_id, output: message.content, isError: false })),
  z
    .object({ type: z.literal("function_call_output"), call_id: z.string(), output: Content })
    .transform((item) => ({ callId: item.call_id, output: item.output, isError: false })),
]);

const List = z.array(z.unknown()).catch([]);

/** A model request in any of the three formats, as far as Stint looks into it. */
export const RequestBody = z.looseObject({});
export type RequestBody = z.infer<typeof RequestBody>;

/** Requests for a title or a summary offer no tools, and one for a single token only tries the model out. */
export function mayBeTurn(body: RequestBody): boolean {
  return List.parse(body.tools).length > 0 && body.max_tokens !== 1;
}

/** The tool results that follow the request's last reply. */
export function resultsIn(body: RequestBody): CallResult[] {
  const items = List.parse(body.messages ?? body.input).map((item) => RequestBody.catch({}).parse(item));
  const lastReply = items.findLastIndex(({ role, type }) => role === "assistant" || type === "function_call");
  return items
    .slice(lastReply + 1)
    .flatMap((item) => [item, ...List.parse(item.content)])
    .flatMap((each) => Result.safeParse(each).data ?? []);
}

/** The request as it is sent on: to the run's model whichever it names, and with its usage asked for. */
export function forModel(
  body: RequestBody,
  { api, modelId, hasToolsOff }: { api: string; modelId: string; hasToolsOff: boolean },
): RequestBody {
  return {
    ...body,
    model: modelId,
    ...(api === "chat" && body.stream === true && { stream_options: { include_usage: true } }),
    ...(hasToolsOff && { tool_choice: api === "anthropic" ? { type: "none" } : "none" }),
  };
}

const ProvidersWebTool = z.object({ type: z.string().regex(/^(web_|mcp)/) });

/** A provider can search, fetch and call MCP servers for a request, which would be a way out of a cut network. */
export function withoutWebAccess(body: RequestBody): RequestBody {
  const { mcp_servers: _servers, web_search_options: _search, ...rest } = body;
  if (!Array.isArray(rest.tools)) return rest;
  return { ...rest, tools: rest.tools.filter((tool) => !ProvidersWebTool.safeParse(tool).success) };
}
