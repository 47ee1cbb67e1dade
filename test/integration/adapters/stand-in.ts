import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import type { StartRun } from "../../../schemas/api/runs.ts";
import type { AgentLayer } from "../../../schemas/settings/agent.ts";
import type { Script } from "../../support/scripted-model.ts";
import type { TestStint } from "../../support/stint.ts";

/** What a stand-in is written with. It runs in the stand-in's process, so it uses nothing from outside itself. */
function makeKit() {
  const fs = process.getBuiltinModule("node:fs");
  const inbox: any[] = [];
  const waiting = new Set<() => void>();
  const input = process.getBuiltinModule("node:readline").createInterface(process.stdin);
  input.on("line", (line) => {
    inbox.push(JSON.parse(line));
    waiting.forEach((look) => look());
  });
  const send = (message: object) => console.log(JSON.stringify(message));
  const next = (matches: (message: any) => boolean) =>
    new Promise<any>((resolve) => {
      const look = () => {
        const index = inbox.findIndex(matches);
        if (index !== -1 && waiting.delete(look)) resolve(inbox.splice(index, 1)[0]);
      };
      waiting.add(look);
      look();
    });
  let requests = 0;

  return {
    fs,
    send,
    next,
    /** Leaves a finding for the test. */
    note: (finding: unknown) => fs.appendFileSync("notes.jsonl", `${JSON.stringify(finding)}\n`),
    hang: () => new Promise<never>(() => setInterval(() => {}, 1000)),
    async post(path: string, body: unknown, key = process.env.ANTHROPIC_API_KEY!) {
      const request = { method: "POST", headers: { "x-api-key": key }, body: JSON.stringify(body) };
      const response = await fetch(process.env.ANTHROPIC_BASE_URL + path, request);
      return { status: response.status, text: await response.text() };
    },
    callModel(content: string, more: object = { tools: [{ name: "Bash", input_schema: {} }] }) {
      const messages = [{ role: "user", content }];
      return this.post("/v1/messages", { model: "other", max_tokens: 100, stream: true, messages, ...more });
    },
    claude: {
      prompt: async (): Promise<string> => (await next(({ type }) => type === "user")).message.content,
      say: (id: string, block: object, usage?: object) =>
        send({ type: "assistant", message: { id, content: [block], usage } }),
      toolResult: (id: string, content: string) =>
        send({ type: "user", message: { content: [{ type: "tool_result", tool_use_id: id, content }] } }),
      result: (result: string, more?: object) => send({ type: "result", subtype: "success", result, ...more }),
      async control(request: object) {
        const id = String(++requests);
        send({ type: "control_request", request_id: id, request });
        return (await next(({ response }) => response?.request_id === id)).response;
      },
      ask(id: string, name: string, args: object) {
        return this.control({ subtype: "can_use_tool", tool_use_id: id, tool_name: name, input: args });
      },
    },
    acp: {
      async answer(method: string, result: object) {
        const { id, params } = await next((message) => message.method === method);
        send({ jsonrpc: "2.0", id, result });
        return params;
      },
      async open(agentCapabilities: object = {}) {
        await this.answer("initialize", { protocolVersion: 1, agentCapabilities });
        return Promise.race([
          this.answer("session/new", { sessionId: "s" }),
          this.answer("session/load", {}),
          this.answer("session/resume", {}),
        ]);
      },
      async prompt() {
        const { id, params } = await next(({ method }) => method === "session/prompt");
        const end = (text: string, stopReason = "end_turn") => {
          if (text) this.update({ sessionUpdate: "agent_message_chunk", content: { type: "text", text } });
          send({ jsonrpc: "2.0", id, result: { stopReason } });
        };
        return { text: params.prompt.at(-1).text as string, end };
      },
      update: (update: object) =>
        send({ jsonrpc: "2.0", method: "session/update", params: { sessionId: "s", update } }),
      request(method: string, params: object) {
        const id = `r${++requests}`;
        send({ jsonrpc: "2.0", id, method, params: { sessionId: "s", ...params } });
        return next((message) => message.id === id);
      },
      async ask(toolCall: object) {
        const options = ["allow_always", "reject_once", "allow_once"].map((kind) => ({
          kind,
          name: "",
          optionId: kind,
        }));
        const { outcome } = (await this.request("session/request_permission", { toolCall, options })).result;
        return (outcome.optionId ?? outcome.outcome) as string;
      },
    },
  };
}

type StandIn = (kit: ReturnType<typeof makeKit>) => Promise<unknown>;

interface Options extends Partial<Omit<StartRun, "settings">> {
  settings?: AgentLayer;
  script?: Script;
}

/** Starts runs whose agent is the given function, as a program of its own. The function can use nothing around it. */
export function standInsFor(stint: TestStint, adapter: "claude-code" | "acp") {
  async function start(standIn: StandIn, { settings, script = ["Done."], ...request }: Options = {}) {
    const program = join(stint.newFolder(), "agent.mjs");
    writeFileSync(program, `await (${String(standIn)})((${String(makeKit)})());`);
    const defaults = { adapter, command: [process.execPath, program], price: { input: 10, output: 100 }, ...settings };
    const started = await stint.start(script, { ...request, workspaceSettings: { defaults } });
    const { runId, folder } = started;
    const path = (name: string) => join(folder!, name);
    return {
      ...started,
      path,
      ending: async () => (await stint.wait(runId)).report,
      notes: () =>
        (existsSync(path("notes.jsonl")) ? readFileSync(path("notes.jsonl"), "utf8").trim().split("\n") : []).map(
          (line) => JSON.parse(line),
        ),
      reaches: (type: string, times = 1) =>
        expect
          .poll(async () => (await stint.events(runId)).filter((event) => event.type === type).length)
          .toBeGreaterThanOrEqual(times),
      command: (name: "pause" | "resume" | "stop") =>
        stint.client.call(`POST /v1/runs/{runId}/${name}`, { params: { runId }, body: {} } as never),
      approve: () =>
        stint.client.call("POST /v1/approvals/{approvalId}/approve", {
          params: { approvalId: `${runId}-a1` },
          body: {},
        }),
      steer: (text: string) =>
        stint.client.call("POST /v1/runs/{runId}/steer", {
          params: { runId },
          body: { text, credentials: started.credentials },
        }),
    };
  }
  async function run(...given: Parameters<typeof start>) {
    const started = await start(...given);
    return { ...started, report: await started.ending() };
  }
  return { start, run };
}
