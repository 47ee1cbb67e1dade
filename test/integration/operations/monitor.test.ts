import { expect, test } from "vitest";
import { ownerToken } from "../../../infra/local/api-registry.ts";
import { startMonitor } from "../../../services/edges/monitor/monitor.ts";
import type { Runtime } from "../../../services/runtime.ts";
import { bash, call, gate, useStint } from "../../support/stint.ts";

const stint = useStint({ postgres: true, isMonitored: true });
const metricsToken = "made-up-metrics-token";

async function monitorOf(runtime: () => Runtime | undefined) {
  const url = await startMonitor({ host: "127.0.0.1", port: 0, metricsToken, runtime });
  const get = (path: string, token?: string) =>
    fetch(url + path, { headers: token ? { authorization: `Bearer ${token}` } : {} });
  const scrape = async () => (await get("/metrics", metricsToken)).text();
  return {
    get,
    scrape,
    readiness: () => get("/readyz").then(async (reply) => `${reply.status} ${(await reply.text()).trim()}`),
    /** Of the series of one metric whose labels hold all of these values. */
    sum: async (name: string, ...values: string[]) => {
      const lines = (await scrape()).split("\n").filter((line) => new RegExp(`^${name}[{ ]`).test(line));
      const chosen = lines.filter((line) => values.every((value) => line.includes(`="${value}"`)));
      return chosen.length > 0 ? chosen.reduce((sum, line) => sum + Number(line.split(" ").at(-1)), 0) : undefined;
    },
  };
}

test("two meters give the same figures, which count a run and its subagent once, while they run", async () => {
  const second = await stint.addServices({ only: ["meter"] });
  const monitors = await Promise.all([monitorOf(() => stint.runtime), monitorOf(() => second)]);
  const last = gate();
  const steps = [bash("true"), call("task", { prompt: "Private words." }), "Child done."];
  const script = (_request: unknown, index: number) => steps[index] ?? last.opened.then(() => "Done.");
  const settings = { model: "anthropic/claude-sonnet-4-5" };
  const { runId, workspace } = await stint.start(script, { prompt: "Private words.", settings });

  await expect.poll(() => monitors[0].sum("stint_model_calls_total", workspace, "ok")).toBe(3);
  await expect.poll(() => monitors[0].sum("stint_runs", workspace)).toBe(1);
  last.open();
  const { report } = await stint.wait(runId);

  for (const { sum, scrape } of monitors) {
    await expect.poll(() => sum("stint_runs_ended_total", workspace, "completed")).toBe(2);
    expect(await sum("stint_runs_requested_total", workspace)).toBe(2);
    expect(await sum("stint_tokens_total", workspace, "input")).toBe(report.usage.inputTokens);
    expect(await sum("stint_cost_usd_total", workspace)).toBeCloseTo(report.costCents! / 100, 9);
    expect(await sum("stint_tool_calls_total", workspace, "ok")).toBe(2);
    expect(await sum("stint_runs", workspace)).toBeUndefined();
    expect(await sum("stint_run_takeovers_total")).toBeUndefined();
    await expect.poll(() => sum("stint_journal_lag_commits")).toBe(0);
    expect(await scrape()).not.toContain("Private");
  }
});

test("metrics take the metrics token or the host's, and probes none", async () => {
  const { get } = await monitorOf(() => stint.runtime);
  const tokens = [undefined, "wrong", metricsToken, ownerToken(stint.platform.home)];
  const replies = await Promise.all([...tokens.map((token) => get("/metrics", token)), get("/healthz")]);
  expect(replies.map(({ status }) => status)).toEqual([401, 401, 200, 200, 200]);
});

test("a worker alone is ready between its start and its drain, and gives only its own figures", async () => {
  let runtime: Runtime | undefined;
  const { readiness, sum } = await monitorOf(() => runtime);
  expect(await readiness()).toBe("503 starting");
  runtime = await stint.addServices({ only: ["worker"], isMonitored: true });
  await expect.poll(readiness).toBe("200 ok");
  expect(await sum("stint_service_info", "worker")).toBe(1);
  expect(await sum("stint_store_up")).toBeUndefined();
  void runtime.stop();
  expect(await readiness()).toBe("503 draining");
});

test("without NATS a process is alive but not ready, and without Postgres it is both", async () => {
  const { get, readiness, sum } = await monitorOf(() => stint.runtime);
  await stint.nats.kill();
  expect(await readiness()).toBe("503 NATS does not answer");
  expect((await get("/healthz")).status).toBe(200);
  expect(await sum("stint_store_up", "nats")).toBe(0);

  await Promise.all([stint.nats.restart(), stint.postgres?.stop()]);
  await expect.poll(readiness).toBe("200 ok");
  expect(await sum("stint_store_up", "postgres")).toBe(0);
  await expect.poll(() => sum("stint_queue_waiting_events", "dispatcher")).toBe(0);
});
