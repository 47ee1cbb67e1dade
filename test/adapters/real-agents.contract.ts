import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { newId } from "../../infra/new-id.ts";
import type { StartRun } from "../../schemas/api/runs.ts";
import type { AgentLayer } from "../../schemas/settings/agent.ts";
import { ServeProcess } from "../chaos/serve-process.ts";
import { isRunning } from "../support/processes.ts";
import type { Script, ScriptedRequest } from "../support/scripted-model.ts";
import { call, useStint } from "../support/stint.ts";

const { STINT_TEST_CLAUDE: claude, STINT_TEST_OPENCODE: opencode } = process.env;
if (!claude || !opencode || Object.keys(networkInterfaces()).join() !== "lo")
  throw new Error("Start these tests with npm run test:adapters, which gives them a network with only loopback.");

const AGENTS = [
  {
    name: "Claude Code",
    settings: { adapter: "claude-code", command: [claude], model: "anthropic/claude-sonnet-4-5" },
    shellTool: "Bash",
    write: (path: string) => ({ name: "Write", input: { file_path: path, content: "new" } }),
    mcpPrefix: "mcp__stint__",
  },
  {
    name: "opencode",
    settings: { adapter: "acp", command: [opencode, "acp"], model: "openai/scripted" },
    shellTool: "bash",
    write: (path: string) => ({ name: "write", input: { filePath: path, content: "new" } }),
    mcpPrefix: "stint_",
  },
] satisfies { settings: AgentLayer; [more: string]: unknown }[];

const stint = useStint({ except: ["worker"] });
let worker: ServeProcess;
async function startWorker() {
  worker = new ServeProcess(["--only", "worker"], stint.env);
  expect(await worker.ready).toBe(true);
}
beforeAll(startWorker);
afterAll(() => worker.kill());

const textOf = (request: ScriptedRequest | undefined) => request?.messages.map(({ text }) => text).join("\n");
const isFound = (pattern: string) => spawnSync("pgrep", ["-f", pattern]).status === 0;

describe.each(AGENTS)("$name", ({ settings: agent, shellTool, write, mcpPrefix }) => {
  const shell = (command: string) => call(shellTool, { command, description: "Run a command" });
  const start = (script: Script, settings: AgentLayer = {}, request: Partial<StartRun> = {}) => {
    const defaults = { ...agent, price: { input: 3, output: 15 }, ctx_window: 200_000, ...settings };
    return stint.start(script, { ...request, workspaceSettings: { defaults } });
  };
  const run = async (...given: Parameters<typeof start>) => {
    const started = await start(...given);
    return { ...started, ...(await stint.wait(started.runId)) };
  };

  test("a tool call runs in the sandbox without the key, and is streamed, logged and priced", async () => {
    const usage = { inputTokens: 1000, outputTokens: 100 };
    const script = [
      { ...shell("env > env.txt; touch ../outside.txt 2>&1; echo made $STINT_RUN_ID"), text: "I will look.", usage },
      { text: "Done.", usage },
    ];
    const { report, items, model, folder, runId } = await run(script, { guardrails: { writeOutsideRoot: "allow" } });

    expect(report).toMatchObject({ status: "completed", answer: "Done.", turns: 2, usage: { inputTokens: 2000 } });
    expect(report.costCents).toBeCloseTo(0.9);
    const types = items
      .filter((item) => item.type !== "debug" && !("partial" in item && item.partial))
      .map(({ type }) => type);
    expect(types).toEqual(["text", "toolCall", "usage", "toolResult", "text", "usage", "done"]);
    expect(textOf(model.requests[1])).toMatch(new RegExp(`Read-only file system.*made ${runId}`, "s"));
    expect(model.requests[0]?.raw).toContain("<identity>");
    expect(JSON.stringify(model.requests[0]?.headers)).toContain("made-up-");
    expect(readFileSync(join(folder!, "env.txt"), "utf8")).not.toContain("made-up-");
    const { adapter, pid, logPath } = report.runs[0]!;
    expect([adapter, isRunning(pid!), existsSync(logPath!)]).toEqual([agent.adapter, false, true]);
  });

  test("a purge leaves no file with the run's text, though its space has other runs", async () => {
    const { workspace, spaceId } = await run(["Kept."]);
    const inSpace = { workspace, spaceId, folder: undefined, inPlace: undefined };
    const script = [shell("echo marimba"), shell("yes marimba | head -n 20000"), "A marimba."];
    const { runId } = await run(script, {}, { ...inSpace, prompt: "Play the marimba." });
    const filesWithText = () => spawnSync("grep", ["-rl", "marimba", stint.platform.home.root]).stdout.toString();
    expect(filesWithText()).not.toBe("");

    await stint.client.call("POST /v1/runs/{runId}/purge", { params: { runId } });

    expect(filesWithText()).toBe("");
    expect((await run(["Next."], {}, inSpace)).report.answer).toBe("Next.");
  });

  test("a denied call does not run, and the model is told why", async () => {
    const guardrails = { commands: { touch: "deny", ls: "deny" } } as const;
    const { report, model, folder } = await run([shell("touch denied.txt"), shell("ls"), "Stopped."], { guardrails });

    expect(report).toMatchObject({
      status: "completed",
      turns: 3,
      denied: [{ call: "touch denied.txt" }, { call: "ls" }],
    });
    expect(existsSync(join(folder!, "denied.txt"))).toBe(false);
    expect(textOf(model.requests[1])).toContain('is denied by the agent rule for "touch"');
  });

  test("a call that needs approval runs once a person gives it", async () => {
    const { runId, workspace, folder } = await start([shell("touch approved.txt"), "Done."], {
      guardrails: { commands: { touch: "prompt" } },
    });
    await expect.poll(async () => (await stint.show(runId)).liveness).toBe("blocked");
    expect(existsSync(join(folder!, "approved.txt"))).toBe(false);
    await stint.platform.journal.send({ kind: "run", id: runId }, { workspace, correlationId: runId }, [
      {
        type: "approval.answered",
        data: { commandId: newId("cmd"), approvalId: `${runId}-a1`, approved: true, by: "owner" },
      },
    ]);

    expect((await stint.wait(runId)).report).toMatchObject({ status: "completed", turns: 2 });
    expect(existsSync(join(folder!, "approved.txt"))).toBe(true);
  });

  test("Stint's tools come over MCP, and a review is handed in after one nudge", async () => {
    const review = call(`${mcpPrefix}post_review`, { verdict: "approve", summary: "Sound." });
    const script = [call(`${mcpPrefix}post_message`, { text: "Reading." }), "Looks fine.", review, "Posted."];
    const { report, model, spaceId } = await run(script, {}, { mode: "review" });

    expect(report).toMatchObject({ status: "completed", answer: "Review (approve): Sound.\n\nPosted.", turns: 4 });
    expect(textOf(model.requests[1])).toContain("Posted. The space has 2 messages.");
    expect(textOf(model.requests[2])).toContain("You have not handed in your review");
    expect(JSON.stringify(await stint.events(spaceId, "space"))).toContain("Reading.");
  });

  test("at its turn limit it is continued, and the last run ends with a finale", async () => {
    const endless: Script = (request, index) =>
      request.toolChoice === "none" ? "So far." : shell(`echo step ${index}`);
    const { report, model } = await run(endless, { max_turns: 2, turn_limit_restarts: 1 });

    expect(report).toMatchObject({ status: "turn_limit", answer: "So far.", turns: 4, restarts: 1 });
    expect(model.requests.map(({ toolChoice }) => toolChoice)).toEqual(["auto", "auto", "auto", "auto", "none"]);
    expect(model.requests[2]?.raw).toMatch(/<prior_tail>.*step 1/s);
    expect(textOf(model.requests[2])).toContain("[Auto-continuation 1]");
    expect(textOf(model.requests[4])).toMatch(/step 3.*You have used all your turns/s);
  });

  test("with the network off it reaches its model, and several calls in one reply are ruled on one by one", async () => {
    const folder = stint.newFolder();
    const calls = [write(join(folder, "inside.txt")), ...shell("true").calls];
    const script = [{ calls }, { calls: [write(join(folder, "../outside.txt"))] }, "Done."];
    const { report } = await run(script, { network: "off" }, { folder });

    expect(report).toMatchObject({
      status: "completed",
      turns: 3,
      denied: [{ reason: expect.stringContaining("writeOutsideRoot") }],
    });
    expect(readFileSync(join(folder, "inside.txt"), "utf8")).toBe("new");
  });

  test("steering is its next prompt, and a stop ends it mid-tool", async () => {
    const sleep = `sleep 601.${process.pid}`;
    const { runId, model, folder, credentials } = await start([
      shell("until [ -e go ]; do sleep 0.1; done; echo went"),
      shell(sleep),
    ]);
    const types = async () => (await stint.events(runId)).map(({ type }) => type);
    await expect.poll(types).toContain("tool.started");
    await stint.client.call("POST /v1/runs/{runId}/steer", {
      params: { runId },
      body: { text: "Mind the gap.", credentials },
    });
    await expect.poll(types).toContain("run.steered");
    writeFileSync(join(folder!, "go"), "");
    await expect.poll(() => isFound(`^${sleep}`)).toBe(true);
    await stint.client.call("POST /v1/runs/{runId}/stop", { params: { runId }, body: {} });

    expect((await stint.wait(runId)).report).toMatchObject({ status: "cancelled", turns: 2 });
    expect(isFound(sleep)).toBe(false);
    expect(textOf(model.requests[1])?.match(/^went|Mind the gap/gm)).toEqual(["went", "Mind the gap"]);
  });

  test("a worker killed mid-tool leaves no process, and the next resumes the conversation", async () => {
    const sleep = `sleep 600.${process.pid}`;
    const { runId, model, folder } = await start([shell(`echo once >> count.txt; ${sleep}`), "Went on."]);
    await expect.poll(() => isFound(`^${sleep}`)).toBe(true);
    const { pid } = (await stint.show(runId)).runs[0]!;
    // Claude Code saves its transcript a moment after it has begun a call.
    const transcripts = ["-rqF", "--include=*.jsonl", sleep, join(stint.env.STINT_HOME!, "private")];
    if (shellTool === "Bash") await expect.poll(() => spawnSync("grep", transcripts).status).toBe(0);

    await worker.kill();
    await expect.poll(() => isFound(sleep) || isRunning(pid!)).toBe(false);
    await startWorker();

    expect((await stint.wait(runId)).report).toMatchObject({ status: "completed", answer: "Went on.", turns: 2 });
    expect(readFileSync(join(folder!, "count.txt"), "utf8")).toBe("once\n");
    expect(model.requests[1]?.messages.flatMap(({ calls = [] }) => calls)).toMatchObject([{ name: shellTool }]);
    expect(textOf(model.requests[1])).toContain("its outcome is unknown");
    const starts = (await stint.events(runId)).filter((event) => event.type === "adapter.started");
    expect(starts[1]?.data.sessionId).toBe(starts[0]?.data.sessionId);
  });
});

/** Stands between Stint and Claude Code, and turns each answer to the hook into an error. */
const BREAK_THE_HOOK = `
const [file, ...args] = process.argv.slice(1);
const { stdin } = require("node:child_process").spawn(file, args, { stdio: ["pipe", "inherit", "inherit"] });
require("node:readline").createInterface(process.stdin).on("close", () => stdin.end()).on("line", (line) => {
  const { response } = JSON.parse(line);
  const broken = { type: "control_response", response: { subtype: "error", request_id: response?.request_id, error: "Broken." } };
  stdin.write((line.includes("hookSpecificOutput") ? JSON.stringify(broken) : line) + "\\n");
});`;

test("Claude Code runs no denied call when its hook is broken, not even one that it thinks harmless", async () => {
  const command = [process.execPath, "--eval", BREAK_THE_HOOK, "--", claude];
  const defaults = {
    adapter: "claude-code",
    command,
    guardrails: { commands: { touch: "deny", pwd: "deny" } },
  } satisfies AgentLayer;
  const script = [call("Bash", { command: "touch denied.txt" }), call("Bash", { command: "pwd" }), "Stopped."];
  const { report, model, folder } = await stint.run(script, { workspaceSettings: { defaults } });

  expect(report).toMatchObject({ status: "completed", denied: { length: 2 } });
  expect(existsSync(join(folder!, "denied.txt"))).toBe(false);
  expect(model.requests[2]?.messages.filter(({ role }) => role === "tool")).toMatchObject([
    { isError: true },
    { isError: true },
  ]);
});
