import { z } from "zod";
import { Name } from "../names.ts";
import { AgentLayer, layerOf } from "./agent.ts";
import { workspaceBudgetSettings } from "./budget.ts";
import { contextSettings } from "./context.ts";
import { workspaceIsolationSettings } from "./isolation.ts";
import { modelSettings } from "./model.ts";
import { workspaceNotifySettings } from "./notify.ts";
import { workspacePipelinesSettings } from "./pipelines.ts";
import { workspaceRecallSettings } from "./recall.ts";
import { workspaceTeamSettings } from "./team.ts";

const { model: _chosenByTheAgent, ...profileSettings } = modelSettings;
const ModelProfile = layerOf({ ...contextSettings, ...profileSettings });
const ModelPrefix = z
  .string()
  .regex(/^(anthropic$|openai$|[a-z][a-z0-9-]*\/)/, "Start with the provider, as in openai/qwen3");

/** The contents of stint.yaml. */
export const WorkspaceSettings = z.strictObject({
  workspace: Name.optional().describe("The workspace's name. Derived from the folder when not set."),
  max_turns_ceiling: z.int().positive().optional().describe("A cap on every agent's max_turns."),
  publish_steps: z.boolean().optional().describe("Also publish turn and tool steps, without their bodies."),
  retention_days: z
    .int()
    .min(1)
    .max(36_500)
    .optional()
    .describe("Purge runs this many days after they end. When not set, nothing is deleted."),
  ...workspaceTeamSettings,
  ...workspaceIsolationSettings,
  ...workspaceBudgetSettings,
  ...workspaceNotifySettings,
  ...workspacePipelinesSettings,
  ...workspaceRecallSettings,
  defaults: AgentLayer.optional().describe("Settings for every agent."),
  models: z.record(ModelPrefix, ModelProfile).optional().describe("Profiles by model prefix. The longest wins."),
  agents: z.record(Name, AgentLayer).optional().describe("Agents by name."),
});
export type WorkspaceSettings = z.infer<typeof WorkspaceSettings>;

export function settingsJsonSchema(): object {
  return z.toJSONSchema(WorkspaceSettings, { io: "input", target: "draft-7" });
}
