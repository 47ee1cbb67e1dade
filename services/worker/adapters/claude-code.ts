import { randomUUID } from "node:crypto";
import { createInterface } from "node:readline";
import { parseJson } from "../../../infra/http/client.ts";
import { splitModelName } from "../../../infra/models/endpoint.ts";
import { kindOf, MCP_SERVER, whyNoSuchCall } from "../../../machines/adapters/calls.ts";
import { ClaudeLine, type ControlRequest, reportsIn } from "./claude-lines.ts";
import type { Assignment, Driver, Wires } from "./driver.ts";

/** Named one by one, since a tool that the guardrails do not know could run commands past them. */
const TOOLS = ["Bash", "Read", "Edit", "Write", "NotebookEdit", "Glob", "Grep", "WebFetch", "WebSearch"];

/** Stint ends what takes too long. Claude Code's own patience must outlast an approval or a long reply. */
const PATIENCE_SECONDS = 86_400;

/** Should the hook fail, these calls still come as requests for permission. */
const SETTINGS = { permissions: { ask: TOOLS } };

export const driver: Driver = {
  launch({ request, setup, sessionId, resumes, gateway }) {
    const { settings } = request;
    const model = splitModelName(settings.model).id;
    const tools = TOOLS.filter((name) => {
      const kind = kindOf({ name, input: {} });
      return kind ? !whyNoSuchCall(kind, request) : !settings.tools;
    });
    // Others can read a command line, so Claude Code fills the token in from its environment.
    const server = { type: "http", url: gateway.mcpUrl, headers: { Authorization: "Bearer ${STINT_RUN_TOKEN}" } };
    const args = [
      ["-p", "--verbose", "--input-format", "stream-json", "--output-format", "stream-json"],
      ["--model", model, "--tools", tools.join(), "--disable-slash-commands"],
      ["--add-dir", setup.root, setup.scratchDir],
      // The agent can write to the repository's settings and to those in its home, so neither counts.
      ["--setting-sources", "", "--settings", JSON.stringify(SETTINGS), "--permission-prompt-tool", "stdio"],
      ["--strict-mcp-config", "--mcp-config", JSON.stringify({ mcpServers: { [MCP_SERVER]: server } })],
      [resumes ? "--resume" : "--session-id", sessionId],
    ].flat();
    const env = {
      DISABLE_AUTOUPDATER: "1",
      DISABLE_TELEMETRY: "1",
      DISABLE_ERROR_REPORTING: "1",
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      CLAUDE_CODE_DISABLE_AUTO_MEMORY: "1",
      // A background command would start a turn of its own when it ends.
      CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: "1",
      // The guardrails read each command as starting in the working folder.
      CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR: "1",
      ENABLE_TOOL_SEARCH: "false",
      API_TIMEOUT_MS: String(PATIENCE_SECONDS * 1000),
      BASH_DEFAULT_TIMEOUT_MS: String(Math.ceil(settings.timeout_seconds * 1000)),
      ...(settings.max_output_tokens && { CLAUDE_CODE_MAX_OUTPUT_TOKENS: String(settings.max_output_tokens) }),
    };
    return { args, env };
  },

  async connect(assignment, wires) {
    const send = (message: object): void => void wires.stdin.write(`${JSON.stringify(message)}\n`);
    const control = (request: object): void => send({ type: "control_request", request_id: randomUUID(), request });
    createInterface(wires.stdout).on("line", (text) => {
      const line = ClaudeLine.safeParse(parseJson(text)).data;
      if (line?.type === "control_request") {
        const { request_id } = line;
        void respond(line.request, wires).then((reply) =>
          send({ type: "control_response", response: { request_id, ...reply } }),
        );
      } else if (line) reportsIn(line, assignment.request).forEach((report) => wires.report(report));
    });
    control(greeting(assignment));
    return {
      sessionId: assignment.sessionId,
      prompt: (content) => send({ type: "user", message: { role: "user", content }, parent_tool_use_id: null }),
      cancel: () => control({ subtype: "interrupt" }),
    };
  },
};

/** Only the hook sees every call. */
function greeting({ system }: Assignment): object {
  const hooks = { PreToolUse: [{ hookCallbackIds: ["guardrails"], timeout: PATIENCE_SECONDS }] };
  return { subtype: "initialize", hooks, appendSystemPrompt: system };
}

/** Every request is answered, and one for a call that cannot be read is a denial. */
async function respond(request: ControlRequest, wires: Wires): Promise<object> {
  const { subtype, call } = request;
  if (subtype !== "hook_callback" && subtype !== "can_use_tool")
    return { subtype: "error", error: `Stint does not support ${subtype}.` };
  const objection = call ? await wires.ask(call) : "Stint could not read this call, so it was not run.";
  const behavior = objection === undefined ? "allow" : "deny";
  const decision = { hookEventName: "PreToolUse", permissionDecision: behavior, permissionDecisionReason: objection };
  const permission =
    objection === undefined ? { behavior, updatedInput: call?.input } : { behavior, message: objection };
  return { subtype: "success", response: subtype === "hook_callback" ? { hookSpecificOutput: decision } : permission };
}
