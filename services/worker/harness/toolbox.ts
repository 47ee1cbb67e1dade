import { MODES } from "../../../machines/modes.ts";
import { deliverableOf } from "../../../machines/run/contract.ts";
import type { ToolDefinition } from "../../../schemas/conversation.ts";
import type { RunSetup } from "../../../schemas/run.ts";
import type { Hold } from "../hold.ts";
import { ownTools } from "../own-tools/all.ts";
import type { OwnTool } from "../own-tools/own-tool.ts";
import { definitionOf, type Tool } from "../tools/tool.ts";

const definitions = new WeakMap<object, ToolDefinition>();

/** Every tool that this worker could run for the run. */
export async function toolsAtHand({ bench }: Hold): Promise<(Tool | OwnTool)[]> {
  return [...bench.tools, ...ownTools];
}

/** What a new run is offered: the tools of its mode, as far as its agent's `tools` allows. */
export async function offerTools(hold: Hold, setup: Pick<RunSetup, "skills">): Promise<ToolDefinition[]> {
  const { request } = hold;
  const { groups } = MODES[request.mode];
  const allowed = request.settings.tools;
  const isInMode = (tool: Tool | OwnTool): boolean =>
    "group" in tool
      ? groups.includes(tool.group) && (tool.isOffered?.(request, setup) ?? true)
      : groups.includes(tool.readOnly ? "read" : "write");
  const isAllowed = ({ name }: Tool | OwnTool): boolean =>
    !allowed || allowed.includes(name) || name === deliverableOf(request)?.tool;
  return (await toolsAtHand(hold)).filter((tool) => isAllowed(tool) && isInMode(tool)).map(cachedDefinitionOf);
}

function cachedDefinitionOf(tool: Tool | OwnTool): ToolDefinition {
  const definition = definitions.get(tool) ?? definitionOf(tool as Tool);
  definitions.set(tool, definition);
  return definition;
}
