import type { ToolGroup } from "../../../machines/modes.ts";
import type { OpenCall } from "../../../machines/run/context.ts";
import type { RunRequest, RunSetup } from "../../../schemas/run.ts";
import type { Hold } from "../hold.ts";
import type { Tool, ToolContext, ToolReply } from "../tools/tool.ts";

export interface OwnToolContext extends ToolContext {
  hold: Hold;
  open: OpenCall;
}

/**
 * A tool that acts on Stint itself. One that only records events in its own run counts as `readOnly`,
 * because a crash loses those together with its result.
 */
export interface OwnTool<Input = unknown> extends Omit<Tool<Input>, "run"> {
  /** The modes that have this group have the tool. */
  group: ToolGroup;
  /** Narrows that further. */
  isOffered?(request: RunRequest, setup: Pick<RunSetup, "skills" | "hosted">): boolean;
  run(input: Input, context: OwnToolContext): string | ToolReply | Promise<string | ToolReply>;
}

/** Infers the type of `run`'s input from the schema. */
export function defineOwnTool<Input>(tool: OwnTool<Input>): OwnTool<Input> {
  return tool;
}
