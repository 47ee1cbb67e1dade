import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { expect, test } from "vitest";
import { z } from "zod";
import { newId } from "../../../infra/new-id.ts";
import type { AgentLayer } from "../../../schemas/settings/agent.ts";
import { onLoopback } from "../../support/loopback.ts";
import { isRunning } from "../../support/processes.ts";
import type { Script } from "../../support/scripted-model.ts";
import { noticesIn, serving } from "../../support/spaces.ts";
import { call, useStint } from "../../support/stint.ts";

const stint = useStint();
const SECRET = "made-up-token-41d7c2";

const program = createRequire(import.meta.url).resolve("@modelcontextprotocol/server-everything/dist/index.js");
const modules = program.slice(0, program.lastIndexOf("/@modelcontextprotocol/"));
/** The protocol's reference server, after a shell has run `first`. */
const everything = (first = "true") => ({
  command: "sh",
  args: ["-c", `${first}; exec "$0" "$1" stdio`, process.execPath, program],
});

async function start(script: Script, defaults: AgentLayer, mode?: "plan") {
  const workspace = newId("ws");
  await stint.platform.credentials.secrets.put(workspace, "TOKEN", SECRET);
  const workspaceSettings = { defaults: { secrets: ["TOKEN"], sandbox_readable: [modules], ...defaults } };
  return stint.start(script, { workspace, workspaceSettings, mode });
}

async function run(...args: Parameters<typeof start>) {
  const started = await start(...args);
  const { items, report } = await stint.wait(started.runId);
  const results = started.model.requests.at(-1)!.messages.filter(({ role }) => role === "tool");
  return { ...started, report, results, notices: noticesIn(items), tools: started.model.requests[0]!.tools };
}

/** A server on loopback that wants the secret. */
async function overHttp(register: (server: McpServer) => void) {
  const handler = createMcpHandler(() => {
    const server = new McpServer({ name: "test", version: "1" });
    register(server);
    return server;
  });
  const serve = (request: Request) =>
    request.headers.get("authorization") === `Bearer ${SECRET}`
      ? handler.fetch(request)
      : new Response("Who?", { status: 401 });
  const { url } = await onLoopback(serving(serve));
  return { url, headers: { Authorization: "Bearer ${TOKEN}" } };
}
const text = (said: string) => ({ content: [{ type: "text" as const, text: said }] });

test("a real server from npm gives text and images, and gets secrets that nobody else sees", async () => {
  const script = [
    call("mcp__all__get-sum", { a: 2, b: 3 }),
    call("mcp__all__get-sum", { a: "two" }),
    call("mcp__all__get-tiny-image"),
    call("mcp__all__get-env"),
    "Done.",
  ];
  const all = { ...everything(`echo starting; echo '{"level":30}'`), env: { API_KEY: "key ${TOKEN}" } };
  const { results, runId, notices, model } = await run(script, { mcp_servers: { all } });

  expect(notices).toEqual([]);
  expect(results).toMatchObject([
    { text: "The sum of 2 and 3 is 5." },
    { isError: true },
    { text: expect.stringContaining("[attachment: image 1]") },
    { text: expect.stringContaining('"API_KEY": "key [redacted]"') },
  ]);
  expect(model.requests[3]!.last.images).toEqual([expect.stringMatching(/^data:image\/png/)]);
  expect(JSON.stringify(await stint.events(runId))).not.toContain(SECRET);
});

test("a call that a guardrail refuses never reaches its server", async () => {
  const called: string[] = [];
  const tracker = await overHttp((server) => {
    for (const name of ["search", "close"]) server.registerTool(name, {}, () => text(String(called.push(name))));
  });
  const { report } = await run([call("mcp__tracker__close", { command: "x" }), call("mcp__tracker__search"), "Done."], {
    mcp_servers: { tracker },
    guardrails: { commands: { mcp__tracker: "prompt", mcp__tracker__search: "allow" } },
    approval_timeout_seconds: 0,
  });

  expect(called).toEqual(["search"]);
  expect(JSON.stringify(report.denied)).toContain("mcp__tracker__close");
});

test("a read-only mode gets only the tools that say they change nothing, from a server that cannot write", async () => {
  const { tools, folder, started } = await run(["No."], { mcp_servers: { all: everything("touch written") } }, "plan");

  expect(tools).toContain("mcp__all__echo");
  expect(tools).not.toContain("mcp__all__toggle-simulated-logging");
  expect(existsSync(join(folder, "written"))).toBe(started.sandbox.startsWith("none"));
});

test("a server ends when its worker lets go, and starts again after that or after a crash", async () => {
  const pids = () => readFileSync(join(folder, "pids"), "utf8").trim().split("\n").map(Number);
  const echo = call("mcp__all__echo", { message: "hi" });
  const script: Script = async (request) => {
    if (request.messages[0]!.text === "Help.") {
      await expect.poll(() => pids().filter(isRunning)).toEqual([]);
      return "Helped.";
    }
    if (request.replies === 2) {
      process.kill(pids().at(-1)!, "SIGKILL");
      await expect.poll(() => pids().filter(isRunning)).toEqual([]);
    }
    return [call("task", { prompt: "Help.", agent: "helper" }), echo, echo, echo][request.replies] ?? "Done.";
  };
  const lead = { sandbox: "off" as const, mcp_servers: { all: everything("echo $$ >> pids") } };
  const { folder, runId, model } = await stint.start(script, {
    agent: "lead",
    workspaceSettings: { agents: { lead, helper: {} } },
  });
  await stint.wait(runId);

  expect([model.requests.at(-3)!.last.text, model.requests.at(-1)!.last.text]).toEqual(["Echo: hi", "Echo: hi"]);
  expect(pids().map(isRunning)).toEqual([false, false, false]);
});

test("a server over HTTP is held to its time-out and to the limits on output", async () => {
  const web = await overHttp((server) => {
    server.registerTool("never.answers", {}, () => new Promise<never>(() => {}));
    server.registerTool("repeat", { inputSchema: z.object({ times: z.int() }) }, ({ times }) =>
      text("x".repeat(times)),
    );
  });
  const script: Script = ({ tools, replies }) =>
    [
      call(tools.find((name) => name.includes("never_answers"))!),
      call("mcp__web__repeat", { times: 1e6 }),
      call("mcp__web__repeat", { times: 3 }),
    ][replies] ?? "Done.";
  const { results } = await run(script, { mcp_servers: { web: { ...web, timeout_seconds: 3 } } });

  expect(results).toMatchObject([
    { isError: true, text: expect.stringContaining("No answer came within 3 s") },
    { text: expect.stringMatching(/truncated \d+ of 1000000/) },
    { text: "xxx" },
  ]);
});

test("an answer over HTTP that is too large is broken off, and the next call works", async () => {
  const web = await overHttp((server) => {
    server.registerTool("repeat", { inputSchema: z.object({ times: z.int() }) }, ({ times }) =>
      text("x".repeat(times)),
    );
  });
  const script = [call("mcp__web__repeat", { times: 17e6 }), call("mcp__web__repeat", { times: 3 }), "Done."];
  const { results } = await run(script, { mcp_servers: { web } });

  expect(results).toMatchObject([
    { isError: true, text: expect.stringMatching(/more than \d+ bytes/) },
    { text: "xxx" },
  ]);
});

test("tools picks among a server's tools, and no request has more than 128", async () => {
  const web = await overHttp((server) => {
    for (let index = 0; index < 150; index++) server.registerTool(`t${index}`, {}, () => text(""));
  });
  const unused = { command: "no-such-program" };
  const picked = await run(["Done."], {
    mcp_servers: { web, unused },
    tools: ["read", "mcp__web__t140", "mcp__web__t150"],
  });
  const whole = await run(["Done."], { mcp_servers: { web }, tools: ["mcp__web"] });

  expect([picked.tools, picked.notices]).toEqual([
    ["read", "mcp__web__t140"],
    [expect.stringContaining('"mcp__web__t150", which is no tool')],
  ]);
  expect([whole.tools.length, whole.notices]).toEqual([128, [expect.stringContaining("the last 22")]]);
});

test("a server that will not start is reported with the cause, and the run goes on", async () => {
  const { url } = await overHttp(() => {});
  const { report, notices } = await run(["Done."], {
    mcp_servers: {
      missing: { command: "no-such-program" },
      failing: { command: "sh", args: ["-c", 'echo "bad key $TOKEN" >&2; exit 3'] },
      silent: { command: "sleep", args: ["60"], timeout_seconds: 0.2 },
      flooding: { command: "cat", args: ["/dev/zero"] },
      refusing: { url },
      unnamed: { url, headers: { Authorization: "${OTHER}" } },
    },
  });

  expect(report.status).toBe("completed");
  expect(notices.toSorted()).toEqual(
    [
      /failing.*code 3. bad key \[redacted\]/,
      /flooding.*more than \d+ bytes/,
      /missing.*no-such-program/,
      /refusing.*HTTP 401/,
      /silent.*within 0.2 s/,
      /unnamed.*OTHER.*Add it under secrets/,
    ].map((cause) => expect.stringMatching(cause)),
  );
});

test("with the network off, a server with a url is never reached", async () => {
  let sessions = 0;
  const remote = await overHttp(() => sessions++);
  const { report, notices } = await run(["Done."], { network: "off", mcp_servers: { remote } });

  expect([report.status, sessions]).toEqual(["completed", 0]);
  expect(notices).toEqual([expect.stringMatching(/without the MCP server remote.*network: off/)]);
});

test("a stop ends a run whose server is still starting", async () => {
  const slow = { command: "sh", args: ["-c", "echo $$ > pid; exec sleep 600"], timeout_seconds: 600 };
  const { runId, folder } = await start(["Done."], { sandbox: "off", mcp_servers: { slow } });
  await expect.poll(() => readFileSync(join(folder, "pid"), "utf8")).toMatch(/\n/);
  await stint.client.call("POST /v1/runs/{runId}/stop", { params: { runId }, body: {} });

  expect((await stint.wait(runId)).report.status).toBe("cancelled");
  expect(isRunning(Number(readFileSync(join(folder, "pid"), "utf8")))).toBe(false);
});
