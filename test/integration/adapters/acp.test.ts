import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { isRunning } from "../../support/processes.ts";
import { noticesIn } from "../../support/spaces.ts";
import { call, useStint } from "../../support/stint.ts";
import { standInsFor } from "./stand-in.ts";

const stint = useStint();
const { start, run } = standInsFor(stint, "acp");
const [INVALID, NOT_FOUND, UNKNOWN_METHOD] = [-32602, -32002, -32601];
const needsApproval = { guardrails: { commands: { deploy: "prompt" } } } as const;

test("permission is given once and by kind, and a call whose command is not shown is refused", async () => {
  const { report, notes } = await run(
    async ({ acp, note }) => {
      await acp.open();
      const prompt = await acp.prompt();
      const inputs = { ls: { command: "ls" }, push: { command: ["git", "push"] }, hidden: undefined };
      for (const [toolCallId, rawInput] of Object.entries(inputs)) {
        acp.update({ sessionUpdate: "tool_call", toolCallId, title: "Shell", kind: "execute", rawInput });
        note(await acp.ask({ toolCallId }));
        acp.update({ sessionUpdate: "tool_call_update", toolCallId, status: "completed", rawOutput: "out" });
      }
      prompt.end("Done.");
    },
    { settings: { approval_timeout_seconds: 0 } },
  );
  expect(notes()).toEqual(["allow_once", "reject_once", "reject_once"]);
  expect(report).toMatchObject({ status: "completed", turns: 4, denied: { length: 2 }, usage: { estimated: true } });
});

test("an agent with ids of its own has its results taken from its next request", async () => {
  const { runId, report, notes } = await run(
    async ({ acp, note, ...kit }) => {
      await acp.open();
      const prompt = await acp.prompt();
      const id = /"tool_use","id":"([\w-]+)/.exec((await kit.callModel("Go.")).text)![1];
      note(await acp.ask({ toolCallId: "mine", kind: "execute" }));
      const messages = [
        { role: "user", content: "Go." },
        { role: "assistant", content: [{ type: "tool_use", id, name: "run", input: {} }] },
        { role: "user", content: [{ type: "tool_result", tool_use_id: id, content: "a.txt" }] },
      ];
      await kit.callModel("", { messages, tools: [{ name: "run" }] });
      prompt.end("Done.");
    },
    { script: [call("run", { command: "ls" }), "Done."] },
  );
  expect([notes(), report.turns]).toEqual([["allow_once"], 2]);
  expect((await stint.events(runId)).find(({ type }) => type === "tool.completed")?.data).toMatchObject({
    output: "a.txt",
  });
});

test("a call that the rules forbid, made without asking, ends the run", async () => {
  const { report } = await run(async ({ acp, hang }) => {
    await acp.open();
    await acp.prompt();
    acp.update({
      sessionUpdate: "tool_call",
      toolCallId: "c",
      title: "sh",
      status: "completed",
      rawInput: { command: "git push" },
    });
    await hang();
  });
  expect(report).toMatchObject({ status: "error", errorCode: "adapter_unasked_call" });
  expect(isRunning(report.runs[0]!.pid!)).toBe(false);
});

test.each([
  { mode: "chat", inside: ["done", "two\n"] },
  { mode: "plan", inside: [INVALID, NOT_FOUND] },
] as const)(
  "files are served inside the root in $mode mode, and every request is answered",
  async ({ mode, inside }) => {
    const { report, path } = await run(
      async ({ acp }) => {
        const { cwd } = await acp.open();
        const prompt = await acp.prompt();
        const read = (file: string) => acp.request("fs/read_text_file", { path: file, line: 2, limit: 1 });
        const answers = [
          await acp.request("fs/write_text_file", { path: `${cwd}/new/a.txt`, content: "one\ntwo\nthree\n" }),
          await read(`${cwd}/new/a.txt`),
          await read(process.argv[1]!),
          await acp.request("fs/write_text_file", { path: `${cwd}/../escaped.txt`, content: "" }),
          await acp.request("something/new", {}),
        ];
        const found = answers.map(({ result, error }) => (error ? error.code : (result?.content ?? "done")));
        prompt.end(JSON.stringify(found));
        (await acp.prompt()).end(JSON.stringify(found));
      },
      { mode },
    );
    expect(report.answer).toContain(JSON.stringify([...inside, INVALID, INVALID, UNKNOWN_METHOD]));
    expect(existsSync(path("../escaped.txt"))).toBe(false);
  },
);

test("a pause during a permission request cancels it, and its approval serves the reloaded agent", async () => {
  const started = await start(
    async ({ acp, note }) => {
      const isReloaded = "sessionId" in (await acp.open({ loadSession: true }));
      const prompt = await acp.prompt();
      const toolCall = { toolCallId: isReloaded ? "second" : "first", title: "sh", rawInput: { command: "deploy" } };
      const answer = await acp.ask(toolCall);
      note({ prompt: prompt.text, answer });
      if (answer === "cancelled") return prompt.end("", "cancelled");
      acp.update({ sessionUpdate: "tool_call_update", toolCallId: "second", status: "completed" });
      prompt.end("Deployed.");
    },
    { settings: needsApproval },
  );
  await started.reaches("ApprovalRequested");
  await started.command("pause");
  await started.reaches("run.waiting");
  expect(isRunning((await stint.show(started.runId)).runs[0]!.pid!)).toBe(false);
  await started.approve();
  await started.command("resume");

  expect(await started.ending()).toMatchObject({ status: "completed", answer: "Deployed." });
  expect(started.notes()).toEqual([
    { prompt: "Do the task.", answer: "cancelled" },
    { prompt: expect.stringContaining("Make the same call again"), answer: "allow_once" },
  ]);
});

test("a stop ends an agent that ignores the cancel, with what it started", async () => {
  const started = await start(async ({ acp, hang }) => {
    await acp.open();
    await acp.prompt();
    await acp.ask({ toolCallId: "c", title: "sh", rawInput: { command: "make" } });
    await hang();
  });
  await started.reaches("tool.started");
  await started.command("stop");

  const report = await started.ending();
  expect([report.status, isRunning(report.runs[0]!.pid!)]).toEqual(["cancelled", false]);
});

test.each([
  { can: { loadSession: true }, told: /^\[Stint\] You were stopped.*"make".*outcome is unknown/s },
  { can: { sessionCapabilities: { resume: {} } }, told: /^\[Stint\] You were stopped.*"make".*outcome is unknown/s },
  { can: {}, told: /^Do the task.*conversation is lost.*\[sh call\].*outcome is unknown/s },
])("after a pause, with the capabilities $can, nothing is recorded twice", async ({ can, told }) => {
  const started = await start(
    async ({ acp, note, next, fs }) => {
      const isFirst = !fs.existsSync("notes.jsonl");
      if (!isFirst) acp.update({ sessionUpdate: "agent_message_chunk", content: { type: "text", text: "Replayed." } });
      await acp.open(JSON.parse(process.env.CAN!));
      const prompt = await acp.prompt();
      note(prompt.text);
      if (!isFirst) return prompt.end("Done.");
      await acp.ask({ toolCallId: "c", title: "sh", rawInput: { command: "make" } });
      await next(({ method }) => method === "session/cancel");
      prompt.end("", "cancelled");
    },
    { settings: { env: { CAN: JSON.stringify(can) } } },
  );
  await started.reaches("tool.started");
  await started.command("pause");
  await started.reaches("run.waiting");
  await started.command("resume");

  expect(await started.ending()).toMatchObject({ status: "completed", answer: "Done.", turns: 2 });
  expect(started.notes()[1]).toMatch(told);
});

test("an agent that only starts MCP servers gets the run's own definitions, and each call runs once", async () => {
  const { runId, notes, report } = await run(async ({ acp, note }) => {
    const [{ command, args, env }] = (await acp.open()).mcpServers;
    const prompt = await acp.prompt();
    const variables = Object.fromEntries(env.map(({ name, value }: any) => [name, value]));
    const server = process.getBuiltinModule("node:child_process").spawn(command, args, { env: variables });
    const lines = process.getBuiltinModule("node:readline").createInterface(server.stdout)[Symbol.asyncIterator]();
    const request = async (method: string, params: object) => {
      server.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id: 1, method, params })}\n`);
      return JSON.parse((await lines.next()).value!).result;
    };
    note((await request("tools/list", {})).tools);
    for (const input of [{ text: "Hello." }, { text: "Hello." }, { wrong: 1 }])
      note(await request("tools/call", { name: "post_message", arguments: input }));
    prompt.end("Done.");
    server.kill();
  });

  const [tools, ...results] = notes();
  const setup = (await stint.events(runId)).find((event) => event.type === "run.started");
  expect(tools).toEqual(setup?.data.tools);
  expect(tools.map(({ name }: any) => name)).not.toEqual(
    expect.arrayContaining([expect.stringMatching(/^(bash|task)$/)]),
  );
  expect(results).toMatchObject([
    { content: [{ text: "Posted. The space has 2 messages." }] },
    { content: [{ text: "Posted. The space has 3 messages." }] },
    { isError: true },
  ]);
  expect(report.status).toBe("completed");
});

test("an agent that wants a login gives one line", async () => {
  const { report } = await run(async ({ acp, next, send }) => {
    await acp.answer("initialize", { protocolVersion: 1 });
    const { id } = await next(({ method }) => method === "session/new");
    send({ jsonrpc: "2.0", id, error: { code: -32000, message: "Authentication required" } });
  });
  expect(report).toMatchObject({ status: "error", errorCode: "adapter_not_logged_in" });
});

test("an agent that stops at a turn limit of its own is continued, and then asked for a finale", async () => {
  const { report } = await run(
    async ({ acp }) => {
      await acp.open();
      (await acp.prompt()).end("Working.", "max_turn_requests");
      const finale = await acp.prompt();
      finale.end(finale.text.includes("interim summary") ? "Half done." : "", "max_turn_requests");
    },
    { settings: { turn_limit_restarts: 1 } },
  );
  expect(report).toMatchObject({ status: "turn_limit", answer: "Half done.", turns: 2, restarts: 1, error: null });
});

test("an answer that the agent says was cut at the output limit is completed", async () => {
  const { report } = await run(async ({ acp }) => {
    await acp.open();
    (await acp.prompt()).end("One, ", "max_tokens");
    (await acp.prompt()).end("two.");
  });
  expect(report).toMatchObject({ status: "completed", answer: "One, two." });
});

test("settings that only the harness heeds are named in a notice", async () => {
  const { runId } = await run(
    async ({ acp }) => {
      await acp.open();
      (await acp.prompt()).end("Done.");
    },
    { settings: { keep_results: 2, tools: ["task"] } },
  );
  expect(noticesIn((await stint.wait(runId)).items)).toEqual([
    expect.stringMatching(/: keep_results, the tool task\.$/),
  ]);
});
