// Many runs at once on one worker, each streaming turns of ten seconds from a model over HTTP. Linux only.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { parseArgs } from "node:util";
import { becomesTrueWithin } from "../../infra/async/pause.ts";
import { callerCredentials } from "../../schemas/provider-variables.ts";
import { StintClient } from "../../services/edges/client/client.ts";
import { Fleet } from "../support/fleet.ts";
import { startScriptedModel } from "../support/scripted-model.ts";
import { inLanes } from "./lanes.ts";
import { timeMs } from "./statistics.ts";

const [TURNS, TURN_MS, DELTAS, PATIENCE_MS] = [4, 10_000, 40, 300_000];
const { values } = parseArgs({ options: { runs: { type: "string", default: "2000" } } });
const runs = Number(values.runs);

const peakMegabytes = (pid: number) =>
  Math.round(Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))![1]) / 1000);

let [atWork, mostAtWork] = [0, 0];
const model = await startScriptedModel(
  ({ replies }) => {
    if (replies === 0) mostAtWork = Math.max(mostAtWork, ++atWork);
    if (replies === TURNS - 1) setTimeout(() => atWork--, TURN_MS);
    const calls = replies < TURNS - 1 ? [{ name: "read", input: { path: "notes", offset: replies + 1 } }] : [];
    return { text: "ten chars ".repeat(DELTAS), chunkChars: 10, delayMs: TURN_MS / (DELTAS + 10), calls };
  },
  { record: false },
);

const fleet = await new Fleet().open({});
try {
  const folder = fleet.cli.newFolder();
  writeFileSync(join(folder, "notes"), "A line of the notes, as a tool gives it.\n".repeat(25));
  await fleet.serve("--except", "worker");
  const worker = await fleet.serve("--only", "worker", "--max-runs", String(runs));
  const { STINT_URL: url, STINT_TOKEN: token } = await fleet.cli.json(["env"]);
  const client = new StintClient({ url, token });
  const body = {
    workspace: "crowd",
    prompt: "Work.",
    folder,
    inPlace: true,
    credentials: callerCredentials(model.env),
  };

  const idOf = (index: number) => `crowd-${index}`;
  const ms = await timeMs(async () => {
    await inLanes(runs, 20, (index) => client.call("POST /v1/runs", { body: { ...body, runId: idOf(index) } }));
    await becomesTrueWithin(PATIENCE_MS, () => mostAtWork > 0 && atWork === 0);
  });
  const counts: Record<string, number> = {};
  await inLanes(runs, 4, async (index) => {
    const params = { runId: idOf(index) };
    await Readable.from(client.stream("GET /v1/runs/{runId}/stream", { params, query: { follow: true } })).toArray();
    for await (const { type, data } of client.stream("GET /v1/runs/{runId}/events", { params, query: {} })) {
      const name = type === "AgentRunCompleted" ? (data as { status: string }).status : type;
      counts[name] = (counts[name] ?? 0) + 1;
    }
  });
  console.log({
    mostAtWork,
    completed: counts.completed,
    takeOvers: counts["run.claimed"]! - runs,
    seconds: Math.round(ms / 1000),
    secondsOfOneRun: (TURNS * TURN_MS) / 1000,
    workerMegabytes: peakMegabytes(worker.pid),
  });
} finally {
  await fleet.close();
  await model.close();
}
