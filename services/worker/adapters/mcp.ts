import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { version } from "../../../infra/version.ts";
import { MCP_SERVER } from "../../../machines/adapters/calls.ts";
import type { ToolCall, ToolDefinition, ToolResult } from "../../../schemas/conversation.ts";

type CallTool = (name: string, input: ToolCall["input"]) => Promise<Pick<ToolResult, "output" | "isError">>;

/** Serves the run's recorded definitions as they are. The tools check their own arguments, as for the harness. */
export function mcpHandler(
  definitions: readonly ToolDefinition[],
  callTool: CallTool,
): (request: Request) => Promise<Response> {
  const tools = definitions.map((tool) => ({ ...tool, inputSchema: { ...tool.inputSchema, type: "object" as const } }));
  return createMcpHandler(() => {
    const mcp = new McpServer({ name: MCP_SERVER, version });
    mcp.server.registerCapabilities({ tools: {} });
    mcp.server.setRequestHandler("tools/list", () => ({ tools }));
    mcp.server.setRequestHandler("tools/call", async ({ params }) => {
      const { output, isError } = await callTool(params.name, params.arguments ?? {});
      return { content: [{ type: "text", text: output }], isError };
    });
    return mcp;
  }).fetch;
}
