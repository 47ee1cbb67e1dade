import { hash } from "node:crypto";
import { StintError } from "../../schemas/errors.ts";
import type { Agent, RunTerms } from "../../schemas/run.ts";
import { type AgentLayer, RunSettings } from "../../schemas/settings/agent.ts";
import type { WorkspaceSettings } from "../../schemas/settings/workspace.ts";

/** Exists in every workspace, with the settings under `defaults`. */
export const DEFAULT_AGENT = "default";

/** A name-based UUID (version 8), so that every process knows an id without asking. */
export function uuidOf(...names: string[]): string {
  const hex = hash("sha256", JSON.stringify(names));
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-8${hex.slice(13, 16)}-8${hex.slice(17, 20)}-${hex.slice(20, 32)}`;
}

/** With no name given: the workspace's only agent, or else the default one. */
export function findAgent(workspace: string, settings: WorkspaceSettings, wanted?: string): Agent {
  const names = Object.keys(settings.agents ?? {});
  const name = wanted ?? (names.length === 1 ? names[0] : undefined) ?? DEFAULT_AGENT;
  if (name !== DEFAULT_AGENT && !names.includes(name)) {
    const known = names.length > 0 ? `Choose one of ${names.join(", ")}, or add` : "Add";
    throw new StintError(
      "invalid",
      "agent_unknown",
      `There is no agent "${name}". ${known} it under agents in stint.yaml.`,
    );
  }
  return { id: uuidOf(workspace, name), name };
}

/** The agents that the settings name, and `others`, in order. With none at all, the default one. */
export function agentNames(settings: WorkspaceSettings, others: string[]): string[] {
  const names = new Set([...Object.keys(settings.agents ?? {}), ...others]);
  return names.size > 0 ? [...names].sort() : [DEFAULT_AGENT];
}

/** What is set for an agent: the workspace's defaults, then its own settings, then those of the one request. */
export function layerFor(settings: WorkspaceSettings, agent: Agent, overrides: AgentLayer = {}): AgentLayer {
  const given = Object.fromEntries(Object.entries(overrides).filter(([, value]) => value !== undefined));
  return { ...settings.defaults, ...settings.agents?.[agent.name], ...given };
}

/** Fills in what the layer leaves open: from the model's profile, else the defaults. */
export function settingsInEffect(workspace: WorkspaceSettings, layer: AgentLayer, model: string): RunSettings {
  const [, profile] = Object.entries(workspace.models ?? {})
    .filter(([prefix]) => model.startsWith(prefix))
    .reduce((longest, entry) => (entry[0].length >= longest[0].length ? entry : longest), ["", {}]);
  // For these two, 0 asks for the automatic value, which a profile beats.
  const settings = RunSettings.parse({
    ...profile,
    ...layer,
    context_budget: layer.context_budget || profile.context_budget,
    context_target: layer.context_target || profile.context_target,
    model,
  });
  const ceiling = workspace.max_turns_ceiling;
  return ceiling ? { ...settings, max_turns: Math.min(settings.max_turns || ceiling, ceiling) } : settings;
}

export function teamOf(workspace: WorkspaceSettings, { role }: RunSettings): RunTerms["team"] {
  return {
    brief: workspace.team_brief,
    persona: role && Object.hasOwn(workspace.personas ?? {}, role) ? workspace.personas?.[role] : undefined,
    agents: Object.entries(workspace.agents ?? {}).map(([name, layer]) => ({
      name,
      role: layer.role ?? workspace.defaults?.role,
    })),
  };
}

export function checkCostCap(settings: RunSettings, priced: boolean): void {
  if (priced || (settings.max_cost_cents ?? settings.max_chain_cost_cents) === undefined) return;
  throw new StintError(
    "invalid",
    "cost_cap_without_price",
    `A cost cap cannot be kept, because ${settings.model} has no known price. ` +
      "Give it a price under models in stint.yaml, or use max_tokens instead.",
  );
}
