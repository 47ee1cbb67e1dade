// Measures the time from a run's ending to each reaction, and how the services catch up after being down.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { parseArgs } from "node:util";
import { becomesTrueWithin, pause } from "../../infra/async/pause.ts";
import { unpack } from "../../infra/journal/pack.ts";
import { journalEnds } from "../../infra/nats/lag.ts";
import { readCheckpoints } from "../../infra/postgres/checkpoints.ts";
import { eventSubject } from "../../schemas/events/public.ts";
import { removeFolder, temporaryFolder } from "../support/servers/test-server.ts";
import { built } from "./built.ts";
import { inLanes } from "./lanes.ts";

const { startRuntime } = await built<typeof import("../../services/runtime.ts")>("services/runtime");
const { sendMessage } = await built<typeof import("../../services/edges/api/actions/send-message.ts")>(
  "services/edges/api/actions/send-message",
);

const REACTING = ["budget-evaluator", "presence-roster", "notifier"];
const WARM_UP_RUNS = 300;
/** A model call, and the rest between two runs. Both leave the system idle. */
const IDLE_MS = 150;
const workspace = "bench";

const { values } = parseArgs({
  options: {
    json: { type: "boolean" },
    runs: { type: "string", default: "200" },
    backlog: { type: "string", default: "10000" },
  },
});
const [runs, backlog] = [Number(values.runs), Number(values.backlog)];

/** When each reaction to each run was first seen, and `ended`, which is when its model gave the answer. */
const seen: Record<string, Map<string, number>> = {};
const note = (what: string, runId: string) => {
  const times = (seen[what] ??= new Map());
  if (!times.has(runId)) times.set(runId, performance.now());
};
const sink = createServer((request, response) => {
  void json(request).then((body: any) => note("webhook", body.data.runId));
  response.end();
});
await once(sink.listen(0, "127.0.0.1"), "listening");

const home = temporaryFolder("bench");
const env = { PATH: process.env.PATH, STINT_HOME: home };
const usage = { inputTokens: 1, outputTokens: 1, cacheReadTokens: 0, cacheWriteTokens: 0, estimated: false };
const core = await startRuntime({
  env,
  except: [...REACTING, "api"],
  models: {
    "bench/answer": {
      async reply({ messages: [task] }) {
        const runId = task?.role === "user" ? task.text : "";
        if (runId.startsWith("idle")) await pause(IDLE_MS);
        note("ended", runId);
        return { parts: [{ type: "text", text: "Done." }], usage, truncated: false };
      },
      costCents: () => 1,
    },
  },
});
const { platform } = core;
let reacting = await startRuntime({ env, only: REACTING });

const waiting = new Map<string, () => void>();
const listen = (
  subject: string,
  heard: (message: any) => void,
  decode = (data: Uint8Array) => Buffer.from(data).toString(),
) =>
  platform.store.connection.subscribe(subject, {
    callback: (_error, message) => heard(JSON.parse(decode(message.data) || "null")),
  });
listen(eventSubject(workspace, "AgentRunCompleted"), ({ data }) => {
  note("AgentRunCompleted", data.runId);
  waiting.get(data.runId)?.();
});
listen(
  eventSubject(workspace, "MessageReceived"),
  ({ data }) => data.closes && note("closing message", data.closes.runId),
);
listen(
  "stint.journal.*.budget.*",
  ({ events }) => events[0].data.charges?.forEach(({ runId }: any) => note("budget", runId)),
  unpack,
);
// With one run at a time, the first change to the roster after its ending is that ending.
let current = "";
listen(`stint.roster.${workspace}`, () => seen.ended?.has(current) && note("presence", current));

async function run(runId: string) {
  const ended = new Promise<void>((resolve) => waiting.set(runId, resolve));
  const settings = { model: "bench/answer", tools: [] };
  await sendMessage(platform, { workspace, runId, prompt: runId, folder: home, inPlace: true, settings });
  await ended;
  waiting.delete(runId);
}

const runMany = (name: string, count: number) => inLanes(count, 50, (index) => run(`${name}-${index}`));

/** Seconds until each service has dealt with every run so far. */
async function catchUp() {
  const [start, total] = [performance.now(), seen.ended!.size];
  const ends = await journalEnds(platform.store);
  const isIdle = async () => {
    // The database may still be starting.
    const read = await readCheckpoints(platform.database, "presence-roster", platform.store.id).catch(() => undefined);
    return ends.every((end, partition) => (read?.get(partition) ?? -1) >= end);
  };
  const checks = {
    budget: () => seen.budget?.size === total,
    presence: isIdle,
    webhook: () => seen.webhook?.size === total,
  };
  const timed = Object.entries(checks).map(async ([name, isDone]) => {
    if (!(await becomesTrueWithin(300_000, isDone))) throw new Error(`The ${name} did not catch up.`);
    return [name, round((performance.now() - start) / 1000)];
  });
  return Object.fromEntries(await Promise.all(timed));
}

function latencies(what: string) {
  const idle = [...seen.ended!].filter(([runId]) => runId.startsWith("idle"));
  const sorted = idle.map(([runId, at]) => (seen[what]!.get(runId) ?? Infinity) - at).sort((a, b) => a - b);
  const percentile = (share: number) => round(sorted[Math.ceil(share * sorted.length) - 1]!);
  return { p50: percentile(0.5), p90: percentile(0.9), p99: percentile(0.99) };
}

function round(number: number) {
  return Math.round(number * 10) / 10;
}

try {
  const notify = [{ webhook: `http://127.0.0.1:${(sink.address() as AddressInfo).port}` }];
  const settings = { notify, defaults: { monthly_budget_cents: 1e9 } };
  await platform.journal.send({ kind: "workspace", id: workspace }, { workspace, correlationId: workspace }, [
    { type: "settings.applied", data: { settings } },
  ]);
  await runMany("warm", WARM_UP_RUNS);
  await catchUp();
  await pause(2000);
  for (let index = 0; index < runs; index++) {
    await run((current = `idle-${index}`));
    await pause(IDLE_MS);
  }
  const reactions = ["AgentRunCompleted", "budget", "presence", "closing message", "webhook"];
  const msAfterEnding = Object.fromEntries(reactions.map((what) => [what, latencies(what)]));

  await reacting.stop();
  await runMany("backlog", backlog);
  reacting = await startRuntime({ env, only: REACTING });
  const secondsToCatchUp = await catchUp();

  if (values.json) console.log(JSON.stringify({ msAfterEnding, backlog, secondsToCatchUp }));
  else {
    console.table(msAfterEnding);
    console.log(`Seconds to catch up with ${backlog} runs that ended while they were down:`, secondsToCatchUp);
  }
} finally {
  await reacting.stop();
  await core.stop();
  sink.close().closeAllConnections();
  removeFolder(home);
}
