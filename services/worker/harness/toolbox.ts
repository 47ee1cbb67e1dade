import { isOutside } from "../../../machines/adapters/support.ts";
import { COMPLETE_GOAL_TOOL } from "../../../machines/goal/segment.ts";
import { mcpPrefix, namesServer } from "../../../machines/mcp-tools.ts";
import { MODES } from "../../../machines/modes.ts";
import { setupIn } from "../../../machines/run/context.ts";
import { deliverableOf } from "../../../machines/run/contract.ts";
import type { ToolDefinition } from "../../../schemas/conversation.ts";
import { remedyForName } from "../../../schemas/explain.ts";
import type { RunSetup } from "../../../schemas/run.ts";
import type { Hold } from "../hold.ts";
import { type Discovered, mcpTool } from "../mcp/tools.ts";
import { ownTools } from "../own-tools/all.ts";
import { ctxCommit } from "../own-tools/ctx-commit.ts";
import type { OwnTool } from "../own-tools/own-tool.ts";
import { task } from "../own-tools/task.ts";
import { builtInTools } from "../tools/built-in.ts";
import { definitionOf, type Tool } from "../tools/tool.ts";

/** OpenAI refuses a request with more. */
const MAX_TOOLS = 128;
/** An outside agent has its own tools for files and commands, and minds its own context. */
const HARNESS_ONLY = new Set([...builtInTools, ctxCommit, task].map(({ name }) => name));

const definitions = new WeakMap<object, ToolDefinition>();

/** Every tool that this worker could run for the run. */
export async function toolsAtHand(hold: Hold): Promise<(Tool | OwnTool)[]> {
  const { mcpTools = [] } = setupIn(hold.context);
  return [...hold.bench.tools, ...ownTools, ...mcpTools.map((source) => mcpTool(hold, source))];
}

/** What a new run is offered: the tools of its mode, as far as its agent's `tools` allows. */
export async function offerTools(hold: Hold, setup: Pick<RunSetup, "skills" | "hosted">): Promise<ToolDefinition[]> {
  const { request, bench } = hold;
  const { groups } = MODES[request.mode];
  const allowed = request.settings.tools;
  const isInMode = (tool: Tool | OwnTool): boolean =>
    "group" in tool
      ? groups.includes(tool.group) && (tool.isOffered?.(request, setup) ?? true)
      : groups.includes(tool.readOnly ? "read" : "write");
  const isAllowed = ({ name }: Tool | OwnTool): boolean =>
    !allowed || allowed.includes(name) || name === deliverableOf(request)?.tool || name === COMPLETE_GOAL_TOOL;
  const isForAdapter = ({ name }: Tool | OwnTool): boolean => !isOutside(request) || !HARNESS_ONLY.has(name);
  return [...bench.tools, ...ownTools]
    .filter((tool) => isAllowed(tool) && isInMode(tool) && isForAdapter(tool))
    .map(cachedDefinitionOf);
}

/** Adds the servers' tools by the same rules, and reports each name in `tools` that is no tool's. */
export function withMcpTools(
  hold: Hold,
  own: ToolDefinition[],
  discovered: Discovered,
): Pick<RunSetup, "tools" | "mcpTools" | "notices"> {
  const { mode, settings } = hold.request;
  const usable = discovered.tools.filter(
    ({ source: { name, server, readOnly } }) =>
      (readOnly || !MODES[mode].readOnly) &&
      (settings.tools?.some((entry) => entry === name || entry === mcpPrefix(server)) ?? true),
  );
  const kept = usable.slice(0, Math.max(0, MAX_TOOLS - own.length));
  const surplus = `A run can have ${MAX_TOOLS} tools, so the last ${usable.length - kept.length} from MCP servers are left out. Choose among them with tools.`;
  return {
    tools: [...own, ...kept.map(({ definition }) => definition)],
    mcpTools: kept.length > 0 ? kept.map(({ source }) => source) : undefined,
    notices: [
      ...discovered.notices,
      ...(kept.length < usable.length ? [surplus] : []),
      ...wrongToolNames(hold, discovered),
    ],
  };
}

function wrongToolNames({ request: { settings }, bench }: Hold, { tools, absent }: Discovered): string[] {
  if (!settings.tools) return [];
  const known = [
    ...[...bench.tools, ...ownTools, ...tools.map(({ source }) => source)].map(({ name }) => name),
    ...Object.keys(settings.mcp_servers ?? {}).map(mcpPrefix),
  ];
  return settings.tools
    .filter((name) => !known.includes(name) && !absent.some((server) => namesServer(name, server)))
    .map((name) => `The agent's tools name ${JSON.stringify(name)}, which is no tool. ${remedyForName(name, known)}`);
}

function cachedDefinitionOf(tool: Tool | OwnTool): ToolDefinition {
  const definition = definitions.get(tool) ?? definitionOf(tool as Tool);
  definitions.set(tool, definition);
  return definition;
}
