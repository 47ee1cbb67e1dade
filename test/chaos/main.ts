// Runs Stint's real processes under random kills and pauses, and checks its guarantees from outside.
import { randomInt } from "node:crypto";
import { Command, Option } from "commander";
import { execa, execaNode } from "execa";
import { wholeNumber } from "../../services/edges/cli/options.ts";
import { debianNatsServer } from "../support/servers/nats.ts";
import { playScenario } from "./scenario.ts";

const DEBIAN_SUITES: Record<string, string> = { "2.10": "trixie", "2.15": "forky" };

const options = new Command("npm run test:chaos --")
  .description("By default it plays both NATS versions, each as a single server and as a cluster. It needs Postgres.")
  .option("--runs <n>", "runs to ask for (default: 1000)", wholeNumber)
  .option("--kills <n>", "kills and pauses (default: 200)", wholeNumber)
  .option("--seed <n>", "fixes the choice of runs and faults, though not the timing", wholeNumber, randomInt(1e9))
  .addOption(new Option("--nats <version>", "only this version").choices(Object.keys(DEBIAN_SUITES)))
  .addOption(new Option("--cluster", "only three nodes with three replicas").conflicts("single"))
  .option("--single", "only a single server")
  .option("--short", "80 runs under 16 faults, with fewer processes; on a 2.10 cluster, unless told otherwise")
  .parse()
  .opts<{ runs?: number; kills?: number; seed: number; nats?: string; cluster?: true; single?: true; short?: true }>();

const { short, seed, runs = short ? 80 : 1000, kills = short ? 16 : 200 } = options;
const version = options.nats ?? (short ? "2.10" : undefined);
const topologies = options.single ? [false] : options.cluster || short ? [true] : [false, true];

if (version) await playOn(version);
else {
  // A process keeps the nats-server that it first found.
  for (const each of Object.keys(DEBIAN_SUITES)) {
    const args = [...process.argv.slice(2), "--nats", each, "--seed", String(seed)];
    if ((await execaNode(import.meta.filename, args, { stdio: "inherit", reject: false })).failed) process.exitCode = 1;
  }
}

async function playOn(nats: string) {
  process.env.STINT_NATS_SERVER = await debianNatsServer(DEBIAN_SUITES[nats]!);
  const { stdout: name } = await execa(process.env.STINT_NATS_SERVER, ["--version"]);
  for (const isCluster of topologies) {
    const topology = isCluster ? "cluster" : "single";
    console.log(
      `${name}: --nats ${nats} --${topology} --runs ${runs} --kills ${kills} --seed ${seed}${short ? " --short" : ""}`,
    );
    const startedAt = performance.now();
    const hasPassed = await playScenario({ runs, kills, seed, isCluster, isCompact: short === true });
    console.log(`  ${hasPassed ? "Passed" : "FAILED"} in ${Math.round((performance.now() - startedAt) / 1000)} s`);
    if (!hasPassed) process.exitCode = 1;
  }
}
