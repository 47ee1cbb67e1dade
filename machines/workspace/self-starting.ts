import type { WorkspaceSettings } from "../../schemas/settings/workspace.ts";
import { heartbeatsIn } from "../follow-up/decide.ts";
import { definitionsFor, kindOf } from "../pipeline/definition.ts";
import { agentNames, DEFAULT_AGENT, findAgent } from "./agents.ts";

/** The agents that a heartbeat or a trigger puts to work. One that a step names by an expression is not known yet. */
export function selfStartingAgents(workspace: string, settings: WorkspaceSettings): string[] {
  const { pipelines = {} } = settings;
  const inSteps = Object.keys(pipelines)
    .filter((name) => pipelines[name]?.on?.length)
    .flatMap((name) => Object.values(definitionsFor(pipelines, name)))
    .flatMap(({ steps }) => Object.values(steps))
    .filter((step) => kindOf(step) === "agent")
    .map(({ agent }) => agent ?? findAgent(workspace, settings).name);
  const withHeartbeat = heartbeatsIn(settings);
  return agentNames(settings, [DEFAULT_AGENT]).filter((name) => inSteps.includes(name) || withHeartbeat.has(name));
}
