import { toLine } from "../../../infra/models/failure.ts";
import { commandOf } from "../../../machines/adapters/support.ts";
import type { RunFailure, RunRequest } from "../../../schemas/run.ts";

const nameOf = ({ settings }: RunRequest): string => commandOf(settings).join(" ");

export function programMissing(request: RunRequest): RunFailure {
  const [program] = commandOf(request.settings);
  const install = program === "claude" ? "Install it (npm install -g @anthropic-ai/claude-code)" : "Install it";
  const message = `The program ${program} was not found, or is not executable. ${install}, or give its path as the agent's command.`;
  return { family: "sandboxInfrastructure", code: "adapter_missing", message };
}

export function notLoggedIn(request: RunRequest): RunFailure {
  const message =
    `${nameOf(request)} is not logged in. It gets an empty home, so make it use the run's base URL and key, ` +
    "or give it a key of its own under the agent's secrets.";
  return { family: "unknown", code: "adapter_not_logged_in", message };
}

export function agentFailed(request: RunRequest, code: string, said: string): RunFailure {
  return { family: "unknown", code, message: toLine(`${nameOf(request)} failed: ${said}`) };
}

export function exitedEarly(request: RunRequest, exitCode: number, lastWords: string, logPath: string): RunFailure {
  const said = lastWords && ` It said: ${toLine(lastWords)}`;
  const message = `${nameOf(request)} exited with code ${exitCode} and no result. Read ${logPath}.${said}`;
  return { family: "processLost", code: "adapter_exited", message };
}

export function actedUnasked(request: RunRequest, reason: string): RunFailure {
  const message = `${nameOf(request)} made a call without asking, and was stopped. ${reason} Set it to ask before every call.`;
  return { family: "unknown", code: "adapter_unasked_call", message };
}
