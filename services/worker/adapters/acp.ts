import { Readable, Writable } from "node:stream";
import * as acp from "@agentclientprotocol/sdk";
import { version } from "../../../infra/version.ts";
import { MCP_SERVER } from "../../../machines/adapters/calls.ts";
import { messageOf } from "../../../schemas/errors.ts";
import type { RunFailure } from "../../../schemas/run.ts";
import { RunError } from "../run-error.ts";
import { readTextFile, writeTextFile } from "./acp-files.ts";
import { AcpUpdates } from "./acp-updates.ts";
import { mcpOverStdio } from "./bridges.ts";
import type { Assignment, Driver } from "./driver.ts";
import { agentFailed, notLoggedIn } from "./failures.ts";
import { opencodeEnvironment } from "./opencode.ts";

const { agent: agentMethods, client: clientMethods } = acp.methods;
const AUTH_REQUIRED = acp.RequestError.authRequired().code;
const CANCELLED: acp.RequestPermissionResponse = { outcome: { outcome: "cancelled" } };
const LIMITS: Partial<Record<acp.StopReason, "turns" | "output">> = {
  max_turn_requests: "turns",
  max_tokens: "output",
};

export const driver: Driver = {
  launch: (assignment) => ({ args: [], env: opencodeEnvironment(assignment) }),

  async connect(assignment, wires) {
    const { request, system, resumes } = assignment;
    const updates = new AcpUpdates();
    let state: "idle" | "prompting" | "cancelling" = "idle";
    const { agent, signal: closed } = acp
      .client({ name: "stint" })
      .onNotification(clientMethods.session.update, ({ params }) => {
        wires.heard();
        // A reload replays the history, which is in the journal already.
        if (state !== "idle") updates.reportsIn(params.update).forEach((report) => wires.report(report));
      })
      .onRequest(clientMethods.session.requestPermission, async ({ params: { toolCall, options } }) => {
        const isAllowed = state === "prompting" && (await wires.ask(updates.merge(toolCall))) === undefined;
        return state === "prompting" ? choose(options, isAllowed) : CANCELLED;
      })
      .onRequest(clientMethods.fs.readTextFile, ({ params }) => readTextFile(params, assignment))
      .onRequest(clientMethods.fs.writeTextFile, ({ params }) => writeTextFile(params, assignment))
      .connect(acp.ndJsonStream(Writable.toWeb(wires.stdin), Readable.toWeb(wires.stdout) as ReadableStream));

    /** Nothing, for a program that is gone: how it exited says more. */
    const failureOf = (error: unknown): RunFailure | undefined => {
      if (closed.aborted) return undefined;
      const needsLogin = error instanceof acp.RequestError && error.code === AUTH_REQUIRED;
      return needsLogin ? notLoggedIn(request) : agentFailed(request, "adapter_failed", messageOf(error));
    };
    const sessionId = await openSession(agent, assignment).catch((error: unknown) => {
      const failure = failureOf(error);
      throw failure ? new RunError(failure) : error;
    });

    // The protocol has no place for a system prompt.
    let preface = resumes ? [] : [system];
    async function prompt(text: string): Promise<void> {
      const blocks = [...preface, text].map((each): acp.ContentBlock => ({ type: "text", text: each }));
      preface = [];
      state = "prompting";
      try {
        const { stopReason } = await agent.request(agentMethods.session.prompt, { sessionId, prompt: blocks });
        const limit = LIMITS[stopReason];
        const isDone = stopReason === "end_turn" || limit !== undefined;
        const failure = isDone ? undefined : agentFailed(request, stopReason, `it stopped with ${stopReason}.`);
        wires.report({ type: "ended", failure, limit });
      } catch (error) {
        const failure = failureOf(error);
        if (failure) wires.report({ type: "ended", failure });
      }
      state = "idle";
    }

    return {
      sessionId,
      prompt: (text) => void prompt(text),
      cancel() {
        if (state === "prompting") state = "cancelling";
        agent.notify(agentMethods.session.cancel, { sessionId }).catch(() => {});
      },
    };
  },
};

async function openSession(agent: acp.ClientContext, assignment: Assignment): Promise<string> {
  const { setup, gateway, sessionId, resumes } = assignment;
  const { protocolVersion, agentCapabilities: can } = await agent.request(agentMethods.initialize, {
    protocolVersion: acp.PROTOCOL_VERSION,
    clientInfo: { name: "stint", version },
    clientCapabilities: { fs: { readTextFile: true, writeTextFile: true } },
  });
  if (protocolVersion !== acp.PROTOCOL_VERSION)
    throw new Error(`it speaks version ${protocolVersion} of ACP, and Stint speaks ${acp.PROTOCOL_VERSION}.`);

  const headers = [{ name: "Authorization", value: `Bearer ${gateway.token}` }];
  const env = Object.entries({ STINT_MCP_URL: gateway.mcpUrl, STINT_RUN_TOKEN: gateway.token });
  const server: acp.McpServer = can?.mcpCapabilities?.http
    ? { type: "http", name: MCP_SERVER, url: gateway.mcpUrl, headers }
    : { name: MCP_SERVER, ...mcpOverStdio, env: env.map(([name, value]) => ({ name, value })) };
  const session: acp.NewSessionRequest = { cwd: setup.workdir, mcpServers: [server] };
  if (!resumes) return (await agent.request(agentMethods.session.new, session)).sessionId;
  if (can?.loadSession) await agent.request(agentMethods.session.load, { ...session, sessionId });
  else if (can?.sessionCapabilities?.resume)
    await agent.request(agentMethods.session.resume, { ...session, sessionId });
  else throw new Error("it can neither load nor resume a conversation.");
  return sessionId;
}

/** Never "always", after which the agent would no longer ask. */
function choose(options: acp.PermissionOption[], isAllowed: boolean): acp.RequestPermissionResponse {
  const kinds = isAllowed ? ["allow_once", "reject_once"] : ["reject_once", "reject_always"];
  const [chosen] = kinds.flatMap((kind) => options.filter((option) => option.kind === kind));
  return chosen ? { outcome: { outcome: "selected", optionId: chosen.optionId } } : CANCELLED;
}
