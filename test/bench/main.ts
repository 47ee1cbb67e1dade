import { setTimeout } from "node:timers/promises";
import { parseArgs } from "node:util";
import { execa } from "execa";
import { startPostgresCluster } from "../support/servers/postgres-cluster.ts";
import { createDatabase } from "../support/servers/postgres.ts";
import { installPeers } from "./peers.ts";
import { median } from "./statistics.ts";
import { MEASURES } from "./workload.ts";

const WARM_UP_ROUNDS = 3;
/** Lets one contender's background work end before the next is timed. */
const SETTLE_MS = 500;
const TURNS_A_ROUND = 2 * 4000 + 100;

const { values } = parseArgs({
  options: {
    json: { type: "boolean" },
    rounds: { type: "string", default: "7" },
    only: { type: "string", default: "stint,restate,dbos,stintEmbedded" },
  },
});
const rounds = Number(values.rounds);
const [peersFolder, postgres] = await Promise.all([installPeers(), startPostgresCluster()]);

async function open(name: string) {
  const databaseUrl = name === "stint" || name === "dbos" ? (await createDatabase(postgres.url)).url : undefined;
  const args = [name.replace("Embedded", ""), JSON.stringify({ peersFolder, databaseUrl })];
  const { PATH, HOME, XDG_CACHE_HOME } = process.env;
  const options = {
    node: true,
    ipc: true,
    env: { PATH, HOME, XDG_CACHE_HOME },
    extendEnv: false,
    stdout: 2,
    stderr: 2,
  } as const;
  const child = execa(new URL("contender-main.ts", import.meta.url), args, options);
  await child.getOneMessage();
  return {
    name,
    ask: async (what: string) => Number((await Promise.all([child.getOneMessage(), child.sendMessage(what)]))[0]),
    async close() {
      child.nodeChildProcess.disconnect();
      await child;
    },
  };
}

const contenders = await Promise.all(values.only.split(",").map(open));
const samples: Record<string, Record<string, number[]>> = {};
const note = (measure: string, name: string, value: number) => ((samples[measure] ??= {})[name] ??= []).push(value);
try {
  const storedBefore = await Promise.all(contenders.map(({ ask }) => ask("storedBytes")));
  for (let round = -WARM_UP_ROUNDS; round < rounds; round++) {
    console.error(round < 0 ? "Warming up." : `Round ${round + 1} of ${rounds}.`);
    for (const measure of Object.keys(MEASURES)) {
      for (const { name, ask } of contenders) {
        const value = await ask(measure);
        if (round >= 0) note(measure, name, value);
        await setTimeout(SETTLE_MS);
      }
    }
  }
  for (const [index, { name, ask }] of contenders.entries()) {
    const turns = (WARM_UP_ROUNDS + rounds) * TURNS_A_ROUND;
    note("megabytesPer1000Turns", name, ((await ask("storedBytes")) - storedBefore[index]!) / turns / 1000);
  }
} finally {
  await Promise.all(contenders.map((each) => each.close()));
  await postgres.stop();
}

const mapValues = <From, To>(record: Record<string, From>, map: (value: From) => To) =>
  Object.fromEntries(Object.entries(record).map(([key, value]) => [key, map(value)]));
const results = mapValues(samples, (byName) => mapValues(byName, median));
if (values.json) console.log(JSON.stringify(results));
else console.table(results);
