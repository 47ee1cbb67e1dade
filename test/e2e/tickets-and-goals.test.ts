import { expect, test } from "vitest";
import { RunReport } from "../../schemas/api/runs.ts";
import { useCli } from "../support/cli.ts";
import { read, repository, useTemporaryFolders } from "../support/repositories.ts";
import { bash, call, scripted } from "../support/stint.ts";

const cli = useCli({ seeded: true });
useTemporaryFolders();

test("a ticket fails with a bad key, is retried with a good one, and its work is applied", async () => {
  const cwd = repository({ "a.txt": "old\n" });
  const [refusing, working] = [
    await scripted([{ status: 401 }]),
    await scripted([bash("echo new > a.txt"), "Mended."]),
  ];

  const create = ["ticket", "create", "Mend a.txt", "--agent", "default", "--id", "mend", "--wait", "--json"];
  const failed = await cli.stint(create, { cwd, env: refusing.env });
  expect(failed.exitCode).toBe(1);
  const { runId } = JSON.parse(failed.stdout).runs[0];

  expect(await cli.stint(["retry", runId], { cwd, env: working.env })).toMatchObject({
    exitCode: 0,
    stdout: "Mended.",
  });
  expect(await cli.stint(["ticket", "wait", "mend"], { cwd })).toMatchObject({ exitCode: 0, stdout: "Mended." });
  expect(read(cwd, "a.txt")).toBe("old\n");
  await cli.stint(["apply", runId], { cwd });
  expect(read(cwd, "a.txt")).toBe("new\n");
});

test("stint run follows a goal to its end, and says by its exit code whether it was reached", async () => {
  const { env } = await scripted(["Halfway.", call("complete_goal", { summary: "Reached." }), "Not yet."]);

  const reached = await cli.stint(["run", "--in-place", "/goal Get there."], { env });
  const further = ["run", "--in-place", "--json", "--id", "further", "/goal --max 2 Get further."];
  const exhausted = await cli.stint(further, { env });

  expect(reached).toMatchObject({ exitCode: 0, stdout: "Reached." });
  expect(reached.stderr).toMatch(/Segment 1[^]*Halfway\.[^]*Segment 2[^]*completed: 2 segments/);
  expect(exhausted.exitCode).toBe(3);
  expect(await cli.stint(further, { env })).toMatchObject({ exitCode: 3, stdout: exhausted.stdout });
  const printed = JSON.parse(exhausted.stdout);
  const report = RunReport.parse(printed);
  expect(report).toMatchObject({
    status: "turn_limit",
    answer: "Not yet.",
    turns: 2,
    restarts: 0,
    liveness: "blocked",
  });
  expect(report.usage.inputTokens).toBe(report.runs.reduce((sum, { own }) => sum + own.usage.inputTokens, 0));
  expect([report.runId, report.costCents]).toEqual([printed.segments[1].runId, printed.spentCents]);
  expect(await cli.json(["goal", "ls"])).toMatchObject([
    { goalId: printed.goalId, status: printed.goalStatus },
    { status: "completed" },
  ]);

  const failed = await cli.stint(["run", "--in-place", "--json", "/loop --max 1 Look."], {
    env: (await scripted([{ status: 401 }])).env,
  });
  expect(failed.exitCode).toBe(1);
  expect(JSON.parse(failed.stdout)).toMatchObject({
    status: "error",
    goalStatus: "failed",
    answer: "",
    errorCode: "bad_key",
  });

  const detached = await cli.stint(["run", "--in-place", "--json", "--detach", "/loop --max 1 Look."], { env });
  const { goalId } = JSON.parse(detached.stdout);
  expect(RunReport.parse(JSON.parse(detached.stdout)).error).toBeNull();
  expect(await cli.json(["goal", "wait", goalId])).toMatchObject({ status: "completed", turns: 1 });
});
