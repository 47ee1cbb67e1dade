import type { NewRunEvent, RunData } from "../../schemas/events/run.ts";
import type { RunFailure } from "../../schemas/run.ts";
import { requestIn, type RunContext } from "./context.ts";
import { end } from "./ending.ts";

type Result = RunData<"tool.completed">;

/** What the tool adds for a model's sake. */
const NOTES = /^\(no output\)$|\[exit code \d+\]$/;

/**
 * A shell run is a run whose task is one command, and this stands in for its model: one bash call, then the ending.
 * So the command gets a run's worktree, sandbox, guardrails, log and stop, and a crash never repeats it.
 */
export function nextForShell(run: RunContext): NewRunEvent[] {
  const result = run.shellResult;
  if (!result) {
    const call = { type: "toolCall", id: "shell", name: "bash", input: { command: requestIn(run).task } } as const;
    const unpaid = { usage: run.spend.usage, costCents: 0, elapsedMs: 0 };
    return [{ type: "model.replied", data: { ...unpaid, parts: [call], truncated: false } }];
  }
  const answer = result.denied || result.lost ? "" : result.output.replace(NOTES, "");
  return result.isError ? end({ ...run, answer }, "error", failureOf(result)) : end({ ...run, answer }, "completed");
}

function failureOf({ denied, lost, exitCode, output }: Result): RunFailure {
  if (denied) return { family: "unknown", code: "command_denied", message: `The command was denied: ${denied.reason}` };
  if (lost) {
    const message = "The command's worker was lost, so its outcome is unknown. It was not run again.";
    return { family: "processLost", code: "command_lost", message };
  }
  if (exitCode === undefined) return { family: "unknown", code: "command_not_run", message: output };
  const timeout = /\[timeout (\S+)s: command interrupted, output incomplete\]/.exec(output);
  return timeout && exitCode === 124
    ? { family: "unknown", code: "timed_out", message: `The command ran for more than ${timeout[1]} s.` }
    : { family: "unknown", code: "command_failed", message: `The command exited with code ${exitCode}.` };
}
