import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { pipelineEntity } from "../../../machines/pipeline/machine.ts";
import { bash, call, gate, useStint } from "../../support/stint.ts";
import { eventually } from "../../support/waiting.ts";
import { statuses, workspaceWith } from "./support.ts";

const stint = useStint({ postgres: true });

describe("steps", () => {
  test("an agent wakes for its step, and its answer reaches a shell step as plain text", async () => {
    const answer = '$(touch owned) `touch owned` "; touch owned; ${{ pipeline.runId }} \u001b[31m😀';
    const ws = await workspaceWith(
      stint,
      `
      agents: { coder: {} }
      pipelines:
        nightly:
          steps:
            fix: { agent: coder, prompt: "Fix the failing tests." }
            report: { needs: [fix], shell: 'echo "$ANSWER"', env: { ANSWER: "\${{ steps.fix.answer }}" } }
            quiet: { shell: "true" }`,
      [bash('echo "$STINT_WAKE_REASON $STINT_PIPELINE_RUN_ID"'), answer],
    );
    const run = await ws.run("nightly");

    expect(run).toMatchObject({ status: "completed", turns: 2, costCents: run.steps.fix!.costCents });
    expect(run.costCents).toBeGreaterThan(0);
    expect(run.steps.report).toMatchObject({ answer: `${answer}\n`, exitCode: 0, costCents: 0 });
    expect(run.steps.quiet).toMatchObject({ status: "completed", answer: "", delivered: true });
    expect(existsSync(join(ws.folder, "owned"))).toBe(false);
    expect(ws.model.requests[0]!.system).toContain("Wake reason: pipelineStep");
    expect(ws.model.requests[0]!.system).toContain(`Pipeline run: ${run.pipelineRunId}`);
    expect(ws.model.requests[1]!.last.text.trim()).toBe(`pipelineStep ${run.pipelineRunId}`);

    const { runs } = await stint.client.call("GET /v1/pipeline-runs", { query: { workspace: ws.workspace } });
    expect(run).toMatchObject(runs[0]!);
    const { request } = (await stint.platform.entities.load(pipelineEntity, run.pipelineRunId)).context;
    await eventually(async () =>
      expect(await stint.platform.credentials.copyCaller(request!.credentialRef!, "probe")).toBeUndefined(),
    );
  });

  test("one agent does a list's items at once, and an output that misses its schema is asked for again", async () => {
    const all = gate();
    let arrived = 0;
    const ws = await workspaceWith(
      stint,
      `
      pipelines:
        fan:
          steps:
            list:
              prompt: List
              output_schema: { type: array, items: { type: string } }
              retries: 1
              retry_delay_seconds: 0
            each: { needs: [list], for_each: steps.list.output, prompt: "Item \${{ index }} is \${{ item }}" }
          output: { answers: "\${{ steps.each.items.*.answer }}" }`,
      async ({ last }) => {
        if (last.text.startsWith("List"))
          return last.text.includes("does not fit") ? 'So:\n```json\n["a","b","c"]\n```' : "[1]";
        if (++arrived === 3) all.open();
        await all.opened;
        return last.text.toUpperCase();
      },
    );
    const run = await ws.run("fan");
    expect(run.steps.list!.attempts).toBe(2);
    expect(run.output).toEqual({ answers: ["ITEM 0 IS A", "ITEM 1 IS B", "ITEM 2 IS C"] });
    expect(run.turns).toBe(5);
  });

  test("a limit, a time-out and a denied command are failures, which conditions can read", async () => {
    const ws = await workspaceWith(
      stint,
      `
      defaults: { max_turns: 1, turn_limit_restarts: 1 }
      guardrails: { commands: { "rm": deny } }
      pipelines:
        rough:
          steps:
            endless: { prompt: Go on }
            hangs: { prompt: Hang, timeout_seconds: 0.3, continue_on_failure: true }
            slow: { shell: "echo so far; sleep 60", timeout_seconds: 0.3, continue_on_failure: true }
            denied: { shell: "rm x", continue_on_failure: true }
            unasked: { approval: "Well?", timeout_seconds: 0.1, continue_on_failure: true }
            tolerant: { needs: [hangs, slow], message: "Went on." }
            after: { needs: [endless], message: "Never." }
            alarm: { needs: [after, endless], if: failure(), message: "\${{ steps.endless.runStatus }} \${{ steps.endless.delivered }}" }`,
      (request, index) =>
        request.last.text === "Hang"
          ? { fault: "silence" }
          : request.toolChoice === "none"
            ? "So far."
            : bash(`echo ${index}`),
    );
    const { status, steps, error } = await ws.run("rough");
    expect([status, error]).toEqual(["failed", expect.stringContaining("The step endless failed")]);
    expect(steps).toMatchObject({
      hangs: { status: "failed", errorCode: "timed_out", runStatus: "cancelled" },
      slow: { status: "failed", errorCode: "timed_out", exitCode: 124, answer: expect.stringContaining("so far") },
      denied: { status: "failed", errorCode: "command_denied" },
      unasked: { status: "failed", errorCode: "timed_out" },
      tolerant: { status: "completed" },
      after: { status: "skipped" },
      alarm: { answer: "turn_limit false" },
    });
    const told = (await ws.published("MessageReceived")).filter(({ data }) => data.announced);
    expect(told.map(({ data }) => String(data.text)).sort()).toEqual(["Went on.", "turn_limit false"]);
  });

  test("retry goes on from the items that failed", async () => {
    const ws = await workspaceWith(
      stint,
      `
      pipelines:
        again:
          steps:
            first: { shell: "echo first >> log" }
            each:
              needs: [first]
              for_each: [a, b]
              max_parallel: 1
              shell: 'echo $ITEM >> log; [ $ITEM = a ] || [ -e mended ] || exit 3'
              env: { ITEM: "\${{ item }}" }
            last: { needs: [each], shell: "echo last >> log" }`,
    );
    const failed = await ws.run("again");
    expect(statuses(failed)).toEqual({ first: "completed", each: "failed", last: "skipped" });
    expect(failed.steps.each!.items![1]).toMatchObject({ exitCode: 3, answer: "" });

    writeFileSync(join(ws.folder, "mended"), "");
    await ws.retry(failed.pipelineRunId);
    expect((await ws.wait(failed.pipelineRunId)).status).toBe("completed");
    expect(readFileSync(join(ws.folder, "log"), "utf8")).toBe("first\na\nb\nb\nlast\n");
    await expect(ws.retry(failed.pipelineRunId)).rejects.toThrow("It is completed");
  });

  test("no step runs in a fresh copy once the run's own was reclaimed", async () => {
    const ws = await workspaceWith(
      stint,
      "pipelines: { p: { steps: { ask: { approval: Go }, work: { needs: [ask], shell: date } } } }",
    );
    const params = await stint.client.call("POST /v1/pipeline-runs", {
      body: { workspace: ws.workspace, pipeline: "p" },
    });
    await stint.client.call("DELETE /v1/spaces/{spaceId}", { params, query: {} });
    await ws.answer(params.pipelineRunId, true);
    expect(await ws.wait(params.pipelineRunId)).toMatchObject({ status: "failed", errorCode: "worktree_missing" });
  });

  const nested = `
      pipelines:
        outer:
          steps:
            ask: { approval: "Go?" }
            sub: { needs: [ask], pipeline: inner, inputs: { word: "\${{ steps.ask.answer }}" } }
            tell: { needs: [sub], message: "\${{ steps.sub.output.said }}" }
        inner:
          inputs: { word: {} }
          steps:
            say: { prompt: "Say \${{ inputs.word }}" }
          output: { said: "\${{ steps.say.answer }}" }`;

  test("an approval's comment feeds a sub-pipeline, whose output and cost come back", async () => {
    const ws = await workspaceWith(stint, nested, ({ last }) => `${last.text}!`);
    const id = await ws.start("outer");
    await ws.answer(id, true, "hello");
    const run = await ws.wait(id);
    expect(run.steps.tell!.answer).toBe("Say hello!");
    expect(run.costCents).toBe((await ws.show(run.steps.sub!.runId!)).costCents);
    expect(run.costCents).toBeGreaterThan(0);
    await expect(ws.start("inner")).rejects.toThrow("needs the input word");
  });

  test("cancelling reaches the runs of a sub-pipeline", async () => {
    const ws = await workspaceWith(stint, nested, [{ fault: "silence" }]);
    const id = await ws.start("outer");
    await ws.answer(id, true, "hello");
    await eventually(() => expect(ws.model.requests).toHaveLength(1));
    await ws.cancel(id);
    const run = await ws.wait(id);
    expect([run.status, statuses(run)]).toEqual([
      "cancelled",
      { ask: "completed", sub: "cancelled", tell: "cancelled" },
    ]);
    expect((await ws.show(run.steps.sub!.runId!)).steps.say).toMatchObject({ runStatus: "cancelled" });
  });
});

test.each([true, false])("a run's plan asks first, and is carried out only if approved (%s)", async (approved) => {
  const steps = [
    { id: "approval", task: "Write ${{ 'this' }}" },
    { id: "two", task: "Check it", needs: ["approval"] },
  ];
  const ws = await workspaceWith(stint, "{}", ({ tools, replies, last }) =>
    tools.includes("submit_plan") && replies === 0
      ? call("submit_plan", { goal: "Ship", steps })
      : `Did: ${last.text.split("\n")[0]}`,
  );
  const { workspace, folder, credentials } = ws;
  await stint.client.call("POST /v1/runs", {
    body: { workspace, folder, credentials, inPlace: true, prompt: "/plan Ship" },
  });
  const [id] = await ws.started(1);
  await eventually(async () => expect(await ws.published("ApprovalRequested")).toHaveLength(1));
  expect((await ws.published("ApprovalRequested"))[0]!.data.detail).toContain("two (after approval): Check it");
  await ws.answer(id!, approved);

  const run = await ws.wait(id!);
  expect(run.status).toBe(approved ? "completed" : "failed");
  expect(run.steps.two!.answer).toBe(approved ? "Did: Check it" : null);
  expect(ws.model.requests.at(-1)!.last.text.includes("Did: Write ${{ 'this' }}")).toBe(approved);
});
