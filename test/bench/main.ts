import { parseArgs } from "node:util";
import { eventSubject, type PublicEvent } from "../../schemas/events/public.ts";
import { removeFolder, temporaryFolder } from "../support/servers/test-server.ts";
import { benchModel, benchTool } from "./workload.ts";

// The built code is what users run.
const built = <Module>(path: string) => import(`#dist/${path}.js`) as Promise<Module>;
const { startRuntime } = await built<typeof import("../../services/runtime.ts")>("services/runtime");
const { sendMessage } = await built<typeof import("../../services/edges/api/send-message.ts")>(
  "services/edges/api/send-message",
);

const { values } = parseArgs({ options: { json: { type: "boolean" }, rounds: { type: "string", default: "5" } } });
const home = temporaryFolder("bench");
const runtime = await startRuntime({
  env: { PATH: process.env.PATH, STINT_HOME: home },
  models: { "bench/instant": benchModel },
  worker: { tools: [benchTool] },
  api: { port: 0 },
});
const { platform } = runtime;

const waiting = new Map<string, (status: string) => void>();
platform.store.connection.subscribe(eventSubject("bench", "AgentRunCompleted"), {
  callback(_error, message) {
    const { runId, status } = message.json<PublicEvent<"AgentRunCompleted">>().data;
    waiting.get(runId)?.(status);
  },
});

async function run(turns: number) {
  const request = {
    workspace: "bench",
    prompt: String(turns),
    folder: home,
    inPlace: true,
    settings: { model: "bench/instant", tools: [benchTool.name] },
  };
  const { runId } = (await sendMessage(platform, request)) as { runId: string };
  const status = await new Promise((resolve) => waiting.set(runId, resolve));
  waiting.delete(runId);
  if (status !== "completed") throw new Error(`${runId} ended as ${String(status)}.`);
}

async function timeMs(work: () => Promise<unknown>) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

async function throughput() {
  let left = 200;
  const lane = async () => {
    while (left-- > 0) await run(20);
  };
  return (200 * 20 * 1000) / (await timeMs(() => Promise.all(Array.from({ length: 100 }, lane))));
}

async function median(measure: () => Promise<number>) {
  for (let warmUp = 0; warmUp < 2; warmUp++) await measure();
  const samples: number[] = [];
  while (samples.length < Number(values.rounds)) samples.push(await measure());
  return samples.sort((a, b) => a - b)[Math.floor(samples.length / 2)]!;
}

try {
  await platform.database
    .selectFrom("stint_runs")
    .limit(1)
    .execute()
    .catch(() => {});
  const turnsPerSecond = { stint: await median(throughput) };
  const soloMsPerTurn = { stint: await median(async () => (await timeMs(() => run(100))) / 100) };
  if (values.json) console.log(JSON.stringify({ turnsPerSecond, soloMsPerTurn }));
  else console.table({ turnsPerSecond, soloMsPerTurn });
} finally {
  await runtime.stop();
  removeFolder(home);
}
