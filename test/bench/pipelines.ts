// npx tsc && node test/bench/pipelines.ts [for_each | timers]
// How a for_each grows with its list, and whether pending timers survive the death of the scheduler and of NATS.
import { loadavg } from "node:os";
import { becomesTrueWithin } from "../../infra/async/pause.ts";
import { queueDepths } from "../../infra/nats/lag.ts";
import { ServeProcess } from "../chaos/serve-process.ts";
import { TestStint } from "../support/stint.ts";

const TIMERS = 10_000;
const DUE_IN_MS = 60_000;

const stint = await new TestStint().open({ except: ["scheduler", "presence-roster"] });
const only = process.argv[2];
try {
  if (only !== "timers") await forEach();
  if (only !== "for_each") await timers();
} finally {
  await stint.close();
}

async function forEach() {
  const each = { for_each: "inputs.items", max_parallel: 8, shell: 'echo "$ITEM"', env: { ITEM: "${{ item }}" } };
  await stint.configure("bench", { pipelines: { fan: { inputs: { items: {} }, steps: { each } } } });
  const measure = async (count: number) => {
    const inputs = { items: Array.from({ length: count }, (_, index) => index) };
    const body = { workspace: "bench", pipeline: "fan", inputs, folder: stint.newFolder(), inPlace: true };
    const [startedAt, cpuBefore] = [performance.now(), process.cpuUsage()];
    const params = await stint.client.call("POST /v1/pipeline-runs", { body });
    for await (const _progress of stint.client.stream("GET /v1/pipeline-runs/{pipelineRunId}/stream", { params }));
    const { status, steps } = await stint.client.call("GET /v1/pipeline-runs/{pipelineRunId}", { params });
    if (!steps.each?.items?.every(({ answer }, index) => answer === `${index}\n`))
      throw new Error(`The run ${status}.`);
    const { user, system } = process.cpuUsage(cpuBefore);
    return {
      items: count,
      seconds: (performance.now() - startedAt) / 1000,
      cpuSeconds: (user + system) / 1e6,
      load: loadavg()[0],
    };
  };
  await measure(100);
  const [small, large] = [await measure(100), await measure(1000)];
  console.table([small, large]);
  console.log(
    `1,000 to 100: ${(large.seconds / small.seconds).toFixed(1)} in time, ${(large.cpuSeconds / small.cpuSeconds).toFixed(1)} in CPU`,
  );
}

async function timers() {
  const { journal, store } = stint.platform;
  const held = async () =>
    (await queueDepths(store).catch(() => [])).find(({ service }) => service === "scheduler")?.held;
  let scheduler = new ServeProcess(["--only", "scheduler"], stint.env);
  try {
    await scheduler.ready;
    const dueAt = new Date(Date.now() + DUE_IN_MS).toISOString();
    const origin = { workspace: "timers", correlationId: "timers" };
    const ids = Array.from({ length: TIMERS / 100 }, (_, index) => `timers-${index}`);
    const hundred = Array.from(
      { length: 100 },
      (_, index) => ({ type: "timer.set", data: { timerId: `t${index}`, dueAt } }) as const,
    );
    for (const id of ids) await journal.send({ kind: "trigger", id }, origin, hundred);
    await becomesTrueWithin(DUE_IN_MS, async () => (await held()) === TIMERS);
    console.log(
      `Pending at the kill: ${await held()}, ${((Date.parse(dueAt) - Date.now()) / 1000).toFixed(0)} s before they are due`,
    );

    await Promise.all([scheduler.kill(), stint.nats.kill()]);
    await stint.nats.restart();
    scheduler = new ServeProcess(["--only", "scheduler"], stint.env);
    await becomesTrueWithin(4 * DUE_IN_MS, async () => (await held()) === 0);

    const lateMs = new Map<string, number>();
    for (const id of ids) {
      for await (const { events } of journal.read({ kind: "trigger", id })) {
        for (const { type, at, data } of events)
          if (type === "timer.fired" && !lateMs.has(id + data.timerId))
            lateMs.set(id + data.timerId, Date.parse(at) - Date.parse(dueAt));
      }
    }
    const [first, last] = [Math.min(...lateMs.values()), Math.max(...lateMs.values())];
    console.log(
      `Fired: ${lateMs.size} of ${TIMERS}, from ${first} to ${last} ms after their time, at load ${loadavg()[0]}`,
    );
    if (lateMs.size < TIMERS) process.exitCode = 1;
  } finally {
    await scheduler.kill();
  }
}
