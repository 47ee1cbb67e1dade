import { expect, test } from "vitest";
import { Mode } from "../../../schemas/mode.ts";
import { useCli } from "../../support/cli.ts";
import { call, scripted, useStint } from "../../support/stint.ts";

const stint = useStint();
const cli = useCli();
const review = {
  verdict: "request_changes",
  summary: "One fault.",
  findings: [{ text: "Off by one.", path: "a.js", line: 3 }],
};

test.each(Mode.options)("in %s mode, the prompt names exactly the tools that the run has", async (mode) => {
  const { model } = await stint.run(["Done."], { mode });

  const { system, tools } = model.requests[0]!;
  expect(new Set([...system.matchAll(/`(\w+)`/g)].map(([, name]) => name))).toEqual(new Set(tools));
  expect(["bash", "write", "edit", "apply_patch"].filter((name) => tools.includes(name))).toHaveLength(
    mode === "chat" ? 4 : 0,
  );
});

test("a reviewer that reaches its turn limit still posts its review", async () => {
  const { report, model } = await stint.run([call("find", { pattern: "*" }), call("post_review", review)], {
    mode: "review",
    settings: { max_turns: 1 },
  });

  expect(model.requests[1]!.tools).toEqual(["post_review"]);
  expect(report).toMatchObject({ status: "turn_limit", turns: 1, runs: [{ delivered: true }] });
  expect(report.answer).toBe("Review (request_changes): One fault.\n- major a.js:3: Off by one.");
});

test("a plan run that never submits is nudged once, and its last words do not hide that", async () => {
  const { report, model } = await stint.run(["The plan is ready!"], { mode: "plan" });

  expect(model.requests.map(({ last }) => last.text)).toEqual([
    "Do the task.",
    expect.stringContaining("Call submit_plan now"),
  ]);
  expect(report).toMatchObject({ status: "completed", liveness: "empty", errorFamily: "silentRun" });
  expect(report.runs[0]!.summary).toMatch(/^The plan is missing/);
});

test("a plan with a cycle is sent back, and a deliverable carries over into a continuation", async () => {
  const step = (id: string, ...needs: string[]) => ({ id, task: `Do ${id}.`, needs });
  const plan = (...steps: object[]) => call("submit_plan", { goal: "Ship.", steps });
  const script = [plan(step("a", "b"), step("b", "a")), plan(step("a"), step("b", "a")), "That is all."];
  const { report, model } = await stint.run(script, {
    mode: "plan",
    settings: { max_turns: 2, turn_limit_restarts: 1 },
  });

  expect(model.requests[1]!.last.text).toContain("These wait for each other: a, b.");
  expect(report).toMatchObject({ status: "completed", liveness: "completed", restarts: 1 });
  expect(report.answer).toBe("Plan: Ship.\n- a: Do a.\n- b (after a): Do b.\n\nThat is all.");
});

test("from the command line, such a plan run ends with exit code 4", async () => {
  const model = await scripted(["The plan is ready!"]);
  const { url: STINT_URL, token: STINT_TOKEN } = stint.client.endpoint;
  const env = { ...model.env, STINT_URL, STINT_TOKEN };

  const { exitCode, stdout } = await cli.stint(["run", "--in-place", "--json", "/plan A cache."], { env });

  expect({ exitCode, ...JSON.parse(stdout) }).toMatchObject({
    exitCode: 4,
    status: "completed",
    liveness: "empty",
    errorFamily: "silentRun",
  });
});

test("a mode's tools that an agent's own list leaves out are not named either", async () => {
  const { model } = await stint.run(["Done."], { mode: "review", settings: { tools: ["read"] } });

  const { system, tools } = model.requests[0]!;
  expect(tools).toEqual(["read", "post_review"]);
  expect(new Set([...system.matchAll(/`(\w+)`/g)].map(([, name]) => name))).toEqual(new Set(tools));
});
