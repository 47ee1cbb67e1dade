import { StintError } from "../../schemas/errors.ts";
import { RunSettings } from "../../schemas/settings/agent.ts";
import { TASK_TOOL } from "../run/delegation.ts";

/** True for an agent that is a program of its own, which keeps its own conversation and runs its own tools. */
export function isOutside({ adapter }: Pick<RunSettings, "adapter">): boolean {
  return adapter !== "harness";
}

export function commandOf({ command = "claude" }: Pick<RunSettings, "command">): string[] {
  return typeof command === "string" ? command.trim().split(/\s+/) : command;
}

/** Refuses settings with which an outside agent could not work. */
export function checkAdapter({ adapter, command, model }: RunSettings): void {
  const refuse = (message: string): never => {
    throw new StintError("invalid", "adapter_settings", message);
  };
  if (adapter === "acp" && !command) refuse("adapter: acp needs a program. Add one, such as command: opencode acp");
  if (adapter === "claude-code" && !model.startsWith("anthropic/"))
    refuse(`Claude Code speaks only Anthropic's API, so it cannot use ${model}. Choose an anthropic/ model.`);
}

export function checkOnHarness(settings: Pick<RunSettings, "adapter">, feature: string): void {
  if (!isOutside(settings)) return;
  const message = `${feature} needs the harness, and this agent runs on ${settings.adapter}. Use another agent for it.`;
  throw new StintError("invalid", "adapter_unsupported", message);
}

const HARNESS_SETTINGS = [
  "context_budget",
  "context_target",
  "keep_results",
  "max_result_chars",
  "reduce_output",
  "attachments",
  "max_attachment_bytes",
  "reasoning",
] as const;

/** A notice and no refusal, since such a setting may stand under `defaults` for the other agents. */
export function unheededSettings(settings: RunSettings): string | undefined {
  if (!isOutside(settings)) return undefined;
  const defaults = RunSettings.parse({ model: settings.model });
  const unheeded = [
    ...HARNESS_SETTINGS.filter((name) => settings[name] !== defaults[name]),
    ...(settings.tools?.includes(TASK_TOOL) ? [`the tool ${TASK_TOOL}`] : []),
  ];
  if (unheeded.length === 0) return undefined;
  return `An agent on ${settings.adapter} minds its own context and tools, so only the harness heeds: ${unheeded.join(", ")}.`;
}
