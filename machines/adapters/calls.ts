import type { ToolCall, ToolDefinition } from "../../schemas/conversation.ts";
import type { RunRequest } from "../../schemas/run.ts";
import { MODES } from "../modes.ts";
import { shellWord } from "../text/shell-word.ts";

/** The name under which an outside agent is given Stint's tools. */
export const MCP_SERVER = "stint";

/** What a call does, in ACP's words. */
export type CallKind = "execute" | "edit" | "move" | "delete" | "read" | "search";

/** A call as its agent announces it. */
export interface AnnouncedCall extends Pick<ToolCall, "id" | "name" | "input"> {
  kind?: string | undefined;
  /** The files that it is said to touch. */
  paths?: readonly string[];
}

const KINDS_BY_NAME: [RegExp, CallKind][] = [
  [/^(bash|shell)$/i, "execute"],
  [/^(write|edit|multiedit|notebookedit|apply_patch|patch)$/i, "edit"],
  [/^read$/i, "read"],
  [/^(glob|grep)$/i, "search"],
];

/** The harness's tools that do the same. `tools` must allow one of them. */
const HARNESS_TOOLS: Record<CallKind, string[]> = {
  execute: ["bash"],
  edit: ["write", "edit", "apply_patch"],
  move: ["apply_patch"],
  delete: ["apply_patch"],
  read: ["read"],
  search: ["search", "find", "search_files"],
};

/** Agents wrap a server's tool names, each in its own way. The journal has them as the harness does. */
export function plainName(name: string, tools: readonly ToolDefinition[]): string {
  const wrapped = new RegExp(`^(?:mcp_+)?${MCP_SERVER}[_.:/-]+(.+)$|^(\\S+) \\(${MCP_SERVER}\\b`).exec(name);
  const inner = wrapped?.[1] ?? wrapped?.[2];
  return tools.find((tool) => tool.name === inner)?.name ?? name;
}

/** Whatever carries a command is taken to run it, whatever it is called. */
export function kindOf({ name, input, kind }: Omit<AnnouncedCall, "id">): CallKind | undefined {
  if (input.command !== undefined) return "execute";
  if (kind && Object.hasOwn(HARNESS_TOOLS, kind)) return kind as CallKind;
  return KINDS_BY_NAME.find(([pattern]) => pattern.test(name))?.[1];
}

/** Why a run may make no call of this kind, if its mode or its `tools` setting is against it. */
export function whyNoSuchCall(kind: CallKind, { mode, settings }: RunRequest): string | undefined {
  if (MODES[mode].readOnly && kind !== "read" && kind !== "search") return `You can only read in ${mode} mode.`;
  const isAllowed = settings.tools?.some((name) => HARNESS_TOOLS[kind].includes(name)) ?? true;
  return isAllowed ? undefined : `The agent's tools do not include ${HARNESS_TOOLS[kind][0]}.`;
}

/** The harness's calls that would have the same effects. One with no input stands for an effect that cannot be read. */
export function harnessCallsFor(call: AnnouncedCall): ToolCall[] {
  const { command, workdir, cwd, patchText, file_path, filePath, notebook_path, path } = call.input;
  const as = (name: string, input: ToolCall["input"]): ToolCall => ({ type: "toolCall", id: call.id, name, input });
  const paths = [...new Set([file_path, filePath, notebook_path, path, ...(call.paths ?? [])].filter(isText))];
  switch (kindOf(call)) {
    case "execute": {
      const line = Array.isArray(command) ? command.map((word) => quoted(String(word))).join(" ") : command;
      const folder = [workdir, cwd].find(isText);
      return [as("bash", { command: folder && isText(line) ? `cd ${quoted(folder)} && ${line}` : line })];
    }
    case "delete":
      return [as("bash", paths.length > 0 ? { command: `rm ${paths.map(quoted).join(" ")}` } : {})];
    case "edit":
    case "move":
      if (isText(patchText)) return [as("apply_patch", { patch: patchText })];
      return paths.length > 0 ? paths.map((each) => as("write", { path: each })) : [as("write", {})];
    default:
      return [];
  }
}

const isText = (value: unknown): value is string => typeof value === "string" && value !== "";

const quoted = (word: string): string => (/^[\w./-]+$/.test(word) ? word : shellWord(word));
