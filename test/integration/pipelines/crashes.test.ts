import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { execa } from "execa";
import * as fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { playModel } from "../../../docs/examples/pipeline/script.ts";
import { finishesWithin } from "../../../infra/async/pause.ts";
import { queueDepths } from "../../../infra/nats/lag.ts";
import { isAnyTimerAwaited } from "../../../services/edges/api/queries/awaited-timers.ts";
import { ServeProcess } from "../../chaos/serve-process.ts";
import { useCli } from "../../support/cli.ts";
import { scripted, useStint } from "../../support/stint.ts";
import { eventually } from "../../support/waiting.ts";

const EXAMPLE = fileURLToPath(new URL("../../../docs/examples/pipeline/repository", import.meta.url));
const SEED = Number(process.env.CHAOS_SEED ?? 1);
const KILLS = Number(process.env.CHAOS_KILLS ?? 3);

const stint = useStint({ postgres: true, except: ["worker", "pipeline-advancer", "scheduler"] });
const cli = useCli();

function serve(services: string) {
  const server = new ServeProcess(["--only", services], stint.env);
  onTestFinished(() => server.kill());
  return server;
}

test("a schedule keeps a server from going idle, and timers survive the scheduler's death", async () => {
  const set = (timerIds: string[], dueAt: string) =>
    stint.platform.journal.send(
      { kind: "trigger", id: "timers" },
      { workspace: "timers", correlationId: "timers" },
      timerIds.map((timerId) => ({ type: "timer.set", data: { timerId, dueAt } })),
    );
  const exitsWhenIdle = async () =>
    (await stint.addServices({ only: ["api"], api: { port: 0, idleExitMs: 60 } })).stopped;
  const first = serve("scheduler");
  await first.ready;
  await exitsWhenIdle();
  await stint.configure("yearly", { agents: { watch: { heartbeat: { cron: "0 0 1 1 *", prompt: "Look." } } } });
  await expect.poll(() => isAnyTimerAwaited(stint.platform)).toBe(true);
  expect(await finishesWithin(600, exitsWhenIdle())).toBe(false);

  const dueAt = new Date(Date.now() + 1000).toISOString();
  await set(
    Array.from({ length: 200 }, (_, index) => `t${index}`),
    dueAt,
  );
  await eventually(async () => expect((await stint.published("timers")).length).toBeGreaterThan(200));
  await first.kill();
  serve("scheduler");

  await eventually(async () => {
    const fired = (await stint.published("timers")).filter(({ type }) => type === "timer.fired");
    expect(new Set(fired.map(({ data }) => data.timerId)).size).toBe(200);
    expect(fired.every(({ time }) => time >= dueAt)).toBe(true);
  });
  const held = async () =>
    (await queueDepths(stint.platform.store)).find(({ service }) => service === "scheduler")?.held;
  await expect.poll(held).toBe(1);
});

test(
  "the example finishes, and starts no step twice, while its advancer and worker are killed",
  { timeout: 180_000 },
  async () => {
    const model = await scripted((request) => ({ ...playModel(request), delayMs: 15 }));
    const cwd = cli.newFolder();
    cpSync(EXAMPLE, cwd, { recursive: true });
    await execa("git", ["init", "--quiet"], { cwd, env: cli.env, extendEnv: false });
    const { url, token } = stint.client.endpoint;
    const options = { cwd, env: { ...model.env, STINT_URL: url, STINT_TOKEN: token } };
    const { workspace } = await cli.json(["config", "apply"], options);
    const finished = cli.json(["pipeline", "run", "build", "--wait"], options);
    const published = async (type: string) => (await stint.published(workspace)).filter((event) => event.type === type);
    const approved = (async () => {
      await expect.poll(() => published("ApprovalRequested"), { timeout: 150_000 }).toHaveLength(1);
      const [{ data }] = (await published("ApprovalRequested")) as [any];
      await stint.client.call("POST /v1/approvals/{approvalId}/approve", { params: data, body: {} });
    })();

    // Each life ends after a random number of further events, so that kills fall inside the work on any machine.
    const lives = await fc.sample(fc.integer({ min: 1, max: 25 }), { seed: SEED, numRuns: KILLS });
    for (const events of lives) {
      const server = serve("worker,pipeline-advancer,scheduler");
      await server.ready;
      const until = (await stint.published(workspace)).length + events;
      while (
        (await stint.published(workspace)).length < until &&
        (await published("PipelineRunCompleted")).length === 0
      )
        await sleep(5);
      await server.kill();
    }
    serve("worker,pipeline-advancer,scheduler");
    const [report] = await Promise.all([finished, approved]);

    expect(report).toMatchObject({ status: "completed", output: { verdict: "approve" } });
    const started = (await published("pipeline.step_started")).map(({ data }) => data.step);
    expect(started).toEqual(["plan", "approve", "write", "check", "review"]);
    // Only the check may have further attempts: its `retries` allow one after a command was cut off.
    const runs = await published("run.requested");
    expect(runs.filter(({ data }) => !data.shell).map(({ data }) => data.agent.name)).toEqual([
      "planner",
      "coder",
      "coder",
      "coder",
      "reviewer",
    ]);
    const commands = runs.filter(({ data }) => data.shell);
    expect(commands).toHaveLength(report.steps.check.attempts);
    for (const { subject } of commands)
      expect((await stint.events(subject)).filter(({ type }) => type === "tool.started").length).toBeLessThanOrEqual(1);

    expect(existsSync(join(cwd, "slug.sh"))).toBe(false);
    // A step's space only borrows the copy, so removing it loses nothing.
    await stint.client.call("DELETE /v1/spaces/{spaceId}", {
      params: await stint.show(report.steps.review.runId),
      query: {},
    });
    await cli.json(["apply", report.pipelineRunId], options);
    expect((await execa("bash", ["check.sh"], { cwd })).stdout).toBe("All three filters work.");
  },
);
