import type { CallToolResult } from "@modelcontextprotocol/client";
import { z } from "zod";
import { mcpToolName, namesServer, portableSchema } from "../../../machines/mcp-tools.ts";
import { cutMiddle } from "../../../machines/text/cut.ts";
import type { ToolDefinition } from "../../../schemas/conversation.ts";
import { messageOf } from "../../../schemas/errors.ts";
import type { McpTool } from "../../../schemas/run.ts";
import type { Folders } from "../confinement.ts";
import type { Hold } from "../hold.ts";
import { redact } from "../tools/output/redact.ts";
import type { Tool, ToolReply } from "../tools/tool.ts";

const MAX_DESCRIPTION_CHARS = 4000;
/** The server checks the arguments against its own schema. */
const AnyArguments = z.record(z.string(), z.unknown());

export interface Discovered {
  tools: { source: McpTool; definition: ToolDefinition }[];
  /** The servers that did not answer, or were not asked. */
  absent: string[];
  notices: string[];
}

/** Asks the agent's servers for their tools. One that fails is left out, and the run goes on. */
export async function discoverMcpTools(hold: Hold, folders: Folders): Promise<Discovered> {
  const { signal } = hold;
  const { mcp_servers: servers = {}, tools: allowed } = hold.request.settings;
  const wanted = Object.keys(servers).filter((server) => allowed?.some((entry) => namesServer(entry, server)) ?? true);
  if (wanted.length === 0) return { tools: [], absent: [], notices: [] };
  const { secrets } = await hold.confinement(folders);

  const ask = async (server: string): Promise<Discovered["tools"]> => {
    const listed = await (await hold.mcp.connection(server, signal)).list(signal);
    const usable = listed.filter(({ execution }) => execution?.taskSupport !== "required");
    return [...new Map(usable.map((tool) => [tool.name, tool])).values()].map((tool) => {
      const name = mcpToolName(server, tool.name);
      const description = cutMiddle(
        redact(tool.description ?? tool.title ?? tool.name, secrets),
        MAX_DESCRIPTION_CHARS,
      );
      return {
        source: { name, server, tool: tool.name, readOnly: tool.annotations?.readOnlyHint === true },
        definition: { name, description, inputSchema: portableSchema(tool.inputSchema) },
      };
    });
  };
  const found: Discovered = { tools: [], absent: [], notices: [] };
  const leaveOut = (server: string, error: unknown): [] => {
    found.absent.push(server);
    found.notices.push(`The run goes on without the MCP server ${server}. ${messageOf(error)}`);
    return [];
  };
  const lists = await Promise.all(
    wanted.map((server) => ask(server).catch((error: unknown) => leaveOut(server, error))),
  );
  return { ...found, tools: lists.flat() };
}

/** Made from what the run recorded, so a new owner starts a server only when one of its tools is called. */
export function mcpTool(hold: Hold, { name, server, tool, readOnly }: McpTool): Tool<Record<string, unknown>> {
  return {
    name,
    description: `${tool} of the MCP server ${server}`,
    input: AnyArguments,
    readOnly,
    async run(input, { signal, holdWatchdog }) {
      const releaseWatchdog = holdWatchdog();
      try {
        return replyOf(await (await hold.mcp.connection(server, signal)).call(tool, input, signal));
      } catch (cause) {
        throw new Error(`The call to the MCP server ${server} failed. ${messageOf(cause)}`, { cause });
      } finally {
        releaseWatchdog();
      }
    },
  };
}

function replyOf({ content, structuredContent, isError }: CallToolResult): ToolReply {
  const images = content
    .filter((block) => block.type === "image")
    .map(({ data }, index) => ({ name: `image ${index + 1}`, bytes: Buffer.from(data, "base64") }));
  const text = content.flatMap(textOf).join("\n");
  const output = text || (structuredContent === undefined ? "" : JSON.stringify(structuredContent));
  return { output, isError, ...(images.length > 0 && { images }) };
}

function textOf(block: CallToolResult["content"][number]): string[] {
  switch (block.type) {
    case "text":
      return [block.text];
    case "image":
      return [];
    case "audio":
      return ["[audio left out]"];
    case "resource_link":
      return [`[${block.name}: ${block.uri}]`];
    case "resource":
      return ["text" in block.resource ? block.resource.text : `[binary resource left out: ${block.resource.uri}]`];
  }
}
