// What people wait for at the command line and in the console, with few runs stored and with many.
import { parseArgs } from "node:util";
import { execaSync } from "execa";
import type { Page } from "playwright-core";
import { becomesTrueWithin } from "../../infra/async/pause.ts";
import { unpack } from "../../infra/journal/pack.ts";
import { followStream } from "../../infra/nats/follow.ts";
import { journalEnds } from "../../infra/nats/lag.ts";
import { journalStream } from "../../infra/nats/store.ts";
import { startRuntime } from "../../services/runtime.ts";
import { launchBrowser } from "../support/browser.ts";
import { Fleet } from "../support/fleet.ts";
import { startScriptedModel } from "../support/scripted-model.ts";
import { startPostgresCluster } from "../support/servers/postgres-cluster.ts";
import { openLibrary, runJob } from "./contenders/stint.ts";
import { inLanes } from "./lanes.ts";
import { median, timeMs } from "./statistics.ts";

const [TURNS, LONG_TURNS, TRIALS, PATIENCE_MS] = [5, 10_000, 5, 900_000];
const { values } = parseArgs({
  options: {
    sizes: { type: "string", default: "100,100000" },
    postgres: { type: "boolean" },
    home: { type: "string" },
  },
});

const postgres = values.postgres ? await startPostgresCluster() : undefined;
const fleet = await new Fleet().open({
  STINT_DATABASE_URL: postgres?.url,
  ...(values.home && { STINT_HOME: values.home }),
});
const { cli } = fleet;
const browser = await launchBrowser();
let askedAt = 0;
const model = await startScriptedModel(() => ((askedAt = performance.now()), "Done."), { record: false });
execaSync("git", ["init", "--quiet"], { cwd: cli.cwd });

async function medianOf(trial: () => Promise<number>) {
  return median(await inLanes(TRIALS, 1, trial));
}

const commandMs = (...args: string[]) => medianOf(() => timeMs(() => cli.json(args)));

async function firstRequestMs() {
  const start = performance.now();
  await cli.json(["run", "--in-place", "Go."], { env: model.env });
  return askedAt - start;
}

async function takeOverMs() {
  const owner = await fleet.serve();
  const { runId, seen } = await fleet.startBusyRun("off");
  const standby = await fleet.serve("--only", "worker");
  const lostAt = performance.now();
  await owner.kill();
  await becomesTrueWithin(PATIENCE_MS, () => seen.askedAgainAt > 0);
  await cli.stint(["wait", runId]);
  await standby.kill();
  await cli.stint(["down"]);
  return seen.askedAgainAt - lostAt;
}

function pageMs(page: Page, url: URL, text: string) {
  return medianOf(async () => {
    await page.goto("about:blank");
    return timeMs(() => page.goto(url.href).then(() => page.getByText(text).first().waitFor()));
  });
}

/** Adds runs, and waits until the read models have them all. Gives the ids of a short run and of a long one. */
async function fill(runs: number) {
  const stint = await openLibrary(cli.env);
  const run = (turns: number) => runJob(stint, cli.cwd, { turns, modelMs: 0 });
  await inLanes(runs, 100, async () => (await run(TURNS)).status);
  const [short, long] = [await run(TURNS), await run(LONG_TURNS)];
  await becomesTrueWithin(PATIENCE_MS, async () => {
    const { done, total } = await stint.client.call("GET /v1/server/projection", {});
    return done >= total;
  });
  await stint.stop();
  await cli.stint(["down"]);
  return { short: short.runId, long: long.runId };
}

async function countEvents() {
  const runtime = await startRuntime({ env: cli.env, only: ["scheduler"] });
  const { store } = runtime.platform;
  let events = 0;
  for (const [partition, lastSeq] of (await journalEnds(store)).entries()) {
    for await (const message of followStream(store, { stream: journalStream(partition), afterSeq: 0 })) {
      events += JSON.parse(unpack(message.data)).events.length;
      if (message.seq >= lastSeq) break;
    }
  }
  await runtime.stop();
  return events;
}

async function measure(runs: number) {
  const { short, long } = await fill(runs);
  const withoutServer = await medianOf(() => cli.stint(["down"]).then(firstRequestMs));
  const ls = await cli.json(["ls", "--all"]).then(() => commandMs("ls", "--all"));
  const page = await browser.newPage();
  const { url } = await cli.json(["ui"]);
  await page.goto(url);
  const figures = {
    "first request, no server (ms)": withoutServer,
    "first request, server up (ms)": await medianOf(firstRequestMs),
    "ls (ms)": ls,
    "ls, a status that none has (ms)": await commandMs("ls", "--all", "--status", "error"),
    "show (ms)": await commandMs("show", short),
    "show, 10,000 turns (ms)": await commandMs("show", long),
    "console, list (ms)": await pageMs(page, new URL("/w/default/", url), "modelMs"),
    "console, 10,000 turns (ms)": await pageMs(page, new URL(`/w/default/runs/${long}`, url), "Ended:"),
  };
  await page.close();
  const rebuildMs = await timeMs(() => cli.json(["rebuild"]));
  await cli.stint(["down"]);
  return {
    ...figures,
    "rebuild (events/s)": Math.round(((await countEvents()) * 1000) / rebuildMs),
    "take-over (ms)": Math.round(await takeOverMs()),
  };
}

try {
  let stored = 0;
  for (const size of values.sizes.split(",").map(Number)) {
    console.log(`With ${size} runs:`, await measure(size - stored));
    stored = size;
  }
} finally {
  await Promise.all([browser.close(), model.close(), fleet.close()]);
  await postgres?.stop();
}
