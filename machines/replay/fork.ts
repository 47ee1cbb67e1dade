import { StintError } from "../../schemas/errors.ts";
import type { RunRequest } from "../../schemas/run.ts";
import type { AgentLayer } from "../../schemas/settings/agent.ts";
import { contextSettings } from "../../schemas/settings/context.ts";
import { modelSettings } from "../../schemas/settings/model.ts";
import type { Checkpoint } from "../../schemas/worktree.ts";
import { checkHarness, type Moment } from "./moment.ts";

function refuse(code: string, message: string): never {
  throw new StintError("invalid", code, message);
}

export function checkForkable(request: RunRequest): void {
  const { runId, rootRunId, spaceId, depth, place } = request;
  checkHarness(request, "it cannot be forked");
  if (depth > 0) refuse("fork_of_subagent", `${runId} is a subagent, which works for its parent. Fork ${rootRunId}.`);
  if (place.kind === "inPlace") {
    const remedy = `Go on from its end with: stint run --space ${spaceId} PROMPT`;
    refuse("no_checkpoints", `${runId} ran with --in-place, so it has no checkpoints to fork from. ${remedy}`);
  }
}

/** The files that a fork after this turn starts with. */
export function filesToFork({ asked, reply, after, filesAfter }: Moment, turn: number, prompt?: string): Checkpoint {
  const remedy = turn > 0 ? `Fork at turn ${turn - 1}.` : "Start a new run.";
  if (asked && !reply) refuse("turn_unanswered", `The model gave no reply at turn ${turn}. ${remedy}`);
  if (!filesAfter) refuse("no_checkpoint", `Turn ${turn} has not finished, or no checkpoint followed it. ${remedy}`);
  if (!prompt && after.conversation.entries.at(-1)?.message.role === "assistant")
    refuse("prompt_missing", `The model had finished speaking at turn ${turn}. Give the fork a prompt. ${remedy}`);
  return filesAfter;
}

/** The original's settings. Another model brings its own window, price and API. */
export function settingsToFork({ settings }: RunRequest, model = settings.model): AgentLayer {
  if (model === settings.model) return settings;
  const kept = Object.entries(settings).filter(([key]) => !(key in modelSettings || key in contextSettings));
  return { ...Object.fromEntries(kept), model };
}
