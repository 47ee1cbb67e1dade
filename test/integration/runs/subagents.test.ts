import { describe, expect, onTestFinished, test } from "vitest";
import { ServeProcess } from "../../chaos/serve-process.ts";
import { read } from "../../support/repositories.ts";
import { type Script, taskOf } from "../../support/scripted-model.ts";
import { bash, call, gate, useStint } from "../../support/stint.ts";

const stint = useStint({ worker: { maxRuns: 1 } });

const delegate = (...prompts: string[]) => ({ calls: prompts.map((prompt) => ({ name: "task", input: { prompt } })) });
const cent = { usage: { inputTokens: 1, outputTokens: 0 } };
const defaults = { price: { input: 10_000, output: 0 } };

test("three subagents finish on one worker slot, and each one's cost counts once", async () => {
  const script: Script = (request) => {
    if (taskOf(request) !== "Lead.") return { ...cent, text: `Did ${taskOf(request)}` };
    return { ...cent, ...(request.replies === 0 ? delegate("a", "b", "c") : { text: "All three are back." }) };
  };
  const { runId, report, model } = await stint.run(script, { prompt: "Lead.", workspaceSettings: { defaults } });

  expect(report).toMatchObject({ status: "completed", turns: 5, costCents: 5, runs: [{ own: { costCents: 2 } }] });
  const results = model.requests.at(-1)!.messages.filter(({ role }) => role === "tool");
  expect(results.map(({ text }) => text)).toEqual(
    ["a", "b", "c"].map((part, index) => `Subagent ${runId}-s${index + 1} completed.\nDid ${part}`),
  );
  expect((await stint.show(`${runId}-s1`)).runs).toMatchObject([{ relation: "subagent", rootRunId: runId, depth: 1 }]);
});

test.each([
  { ending: "turn_limit", reply: bash("true"), said: "did not finish its task (turn_limit)" },
  { ending: "error", reply: { status: 401 }, said: "did not finish its task" },
])("a subagent that ends as $ending does not read as a success", async ({ reply, said }) => {
  const script: Script = (request) => {
    if (taskOf(request) !== "Lead.") return reply;
    return request.replies === 0 ? call("task", { prompt: "Help.", agent: "helper" }) : "Noted.";
  };
  const workspaceSettings = { agents: { lead: {}, helper: { max_turns: 1 } } };
  const { model } = await stint.run(script, { prompt: "Lead.", agent: "lead", workspaceSettings });

  expect(model.requests.at(-1)!.last).toMatchObject({
    role: "tool",
    isError: true,
    text: expect.stringContaining(said),
  });
});

test("an answer that is cut is whole in a file that the parent can read", async () => {
  const script: Script = (request) => {
    if (taskOf(request) !== "Lead.") return `${"a".repeat(2000)}\nThe middle.\n${"z".repeat(2000)}`;
    if (request.replies !== 1) return request.replies === 0 ? delegate("Report.") : "Done.";
    return bash(`grep middle ${/\[full output: (.+)]$/.exec(request.last.text)?.[1]}`);
  };
  const { model } = await stint.run(script, { prompt: "Lead.", settings: { max_process_chars: 1000 } });

  const [cut, found] = model.requests.at(-1)!.messages.filter(({ role }) => role === "tool");
  expect(cut!.text.length).toBeLessThanOrEqual(1000);
  expect(found!.text).toBe("The middle.\n");
});

test("a subagent's working time counts as its waiting parent's", async () => {
  const script: Script = (request) =>
    request.replies > 0 ? "Done." : taskOf(request) === "Lead." ? delegate("Rest.") : bash("sleep 0.3");
  const { runId } = await stint.run(script, { prompt: "Lead." });

  const events = await stint.events(runId);
  expect(events.find((event) => event.type === "subagent.finished")?.data.workedMs).toBeGreaterThanOrEqual(300);
  expect(events.find((event) => event.type === "AgentRunCompleted")?.data.workedMs).toBeGreaterThanOrEqual(300);
});

test("delegation goes two deep, and a subagent with no setting of its own has 150 turns", async () => {
  const { runId, model } = await stint.run((request) =>
    request.replies === 0 && request.tools.includes("task") ? delegate("Deeper.") : "Done.",
  );

  expect(model.requests.filter(({ replies }) => replies === 0).map(({ tools }) => tools.includes("task"))).toEqual([
    true,
    true,
    false,
  ]);
  const [requested] = await stint.events(`${runId}-s1-s1`);
  expect(requested).toMatchObject({ data: { depth: 2, settings: { max_turns: 150 } } });
});

test("subagents share what is left of the chain's cost cap", async () => {
  const script: Script = (request, index) => ({
    ...cent,
    ...(taskOf(request) === "Lead." ? delegate("a", "b") : bash(`echo ${index}`)),
  });
  const { report } = await stint.run(script, {
    prompt: "Lead.",
    workspaceSettings: { defaults },
    settings: { max_chain_cost_cents: 7 },
  });

  expect(report).toMatchObject({ status: "budget_limit", costCents: 7 });
});

test("a detached subagent outlives its parent, and its ending wakes the agent", async () => {
  const held = gate();
  const script: Script = async (request) => {
    if (taskOf(request) === "Lead.")
      return request.replies === 0 ? call("task", { prompt: "Slowly.", detached: true }) : "Started.";
    if (taskOf(request) === "Slowly.") return held.opened.then(() => "Found it.");
    return "Thanks.";
  };
  await stint.addServices({ only: ["worker"] });
  const { runId, report, model } = await stint.run(script, { prompt: "Lead." });
  expect(report).toMatchObject({ status: "completed", answer: "Started." });

  held.open();
  await expect.poll(() => model.requests).toHaveLength(4);
  expect(taskOf(model.requests[3]!)).toBe(`Subagent ${runId}-s1 completed.\nFound it.`);
  expect(model.requests[3]!.system).toContain("Wake reason: childCompleted");
  await expect.poll(async () => (await stint.show(runId)).turns).toBe(3);
});

test("stopping a run stops its subagents, and counts what they spent", async () => {
  const script: Script = (request) => ({
    ...cent,
    ...(taskOf(request) === "Lead." ? delegate("a", "b") : bash("sleep 60")),
  });
  const { runId } = await stint.start(script, { prompt: "Lead.", workspaceSettings: { defaults } });
  await expect
    .poll(async () => (await stint.events(`${runId}-s1`)).some(({ type }) => type === "tool.started"))
    .toBe(true);

  await stint.client.call("POST /v1/runs/{runId}/stop", { params: { runId }, body: {} });

  const { report } = await stint.wait(runId);
  const children = await Promise.all([1, 2].map((index) => stint.show(`${runId}-s${index}`)));
  expect([report, ...children].map(({ status }) => status)).toEqual(["cancelled", "cancelled", "cancelled"]);
  expect(report.costCents).toBe(1 + children[0]!.costCents! + children[1]!.costCents!);
});

describe("with the worker in a process of its own", () => {
  const others = useStint({ except: ["worker"] });

  async function startWorker() {
    const worker = new ServeProcess(["--only", "worker"], others.env);
    onTestFinished(() => worker.kill());
    expect(await worker.ready).toBe(true);
    return worker;
  }

  test("killing it while three subagents run loses none of them, and each one's cost counts once", async () => {
    let unanswered = 0;
    const script: Script = (request) => {
      if (taskOf(request) === "Lead.")
        return { ...cent, ...(request.replies === 0 ? delegate("a", "b", "c") : { text: "All three are back." }) };
      if (request.replies === 0) return { ...cent, ...bash(`echo ${taskOf(request)} >> done.txt`) };
      return unanswered++ < 3 ? { fault: "noHeaders" } : { ...cent, text: `Did ${taskOf(request)}` };
    };
    const first = await startWorker();
    const { runId, model, folder } = await others.start(script, { prompt: "Lead.", workspaceSettings: { defaults } });
    await expect.poll(() => unanswered).toBe(3);
    for (const index of [1, 2, 3]) {
      await expect
        .poll(async () => (await others.events(`${runId}-s${index}`)).map(({ type }) => type))
        .toContain("tool.completed");
    }

    await first.kill();
    await startWorker();

    expect((await others.wait(runId)).report).toMatchObject({ status: "completed", turns: 8, costCents: 8 });
    const results = model.requests.at(-1)!.messages.filter(({ role }) => role === "tool");
    expect(results.map(({ text }) => text.split("\n")[1])).toEqual(["Did a", "Did b", "Did c"]);
    expect(read(folder, "done.txt").trim().split("\n").sort()).toEqual(["a", "b", "c"]);
  });
});
