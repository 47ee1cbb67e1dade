import { pause } from "../../infra/async/pause.ts";
import { type Check, checks, dataOf } from "./checks.ts";
import { type Evidence, gatherEvidence } from "./evidence.ts";
import { Faults } from "./faults.ts";
import { watchReactions } from "./reactions.ts";
import { tally } from "./tally.ts";
import { Workload } from "./workload.ts";
import { type Layout, World } from "./world.ts";

const MAX_BACKLOG = 100;
const SHOWN_VIOLATIONS = 5;

export interface Scenario extends Layout {
  runs: number;
  kills: number;
  seed: number;
}

/** Runs the workload under the faults, prints what happened, and says whether every check passed. */
export async function playScenario({ runs, kills, seed, ...layout }: Scenario): Promise<boolean> {
  const world = new World();
  const workload = new Workload(world, seed);
  const faults = new Faults(world, seed);
  const stop = async (keepFolder: boolean) => {
    await faults.halt();
    await Promise.all([world.stop({ keepFolder }), workload.stop()]);
  };
  const interrupt = () => void stop(false).finally(() => process.exit(130));
  process.once("SIGINT", interrupt).once("SIGTERM", interrupt);
  let hasPassed = false;
  try {
    await Promise.all([world.start(layout), workload.start()]);
    console.log(`  ${world.copies.length} processes of Stint are up. Their log: ${world.logPath}`);
    const reactionChecks = await watchReactions(workload);
    await Promise.all([
      faults.inflict(kills, () => workload.backlog < MAX_BACKLOG),
      driveRuns(workload, runs, () => (faults.started + 1) / (kills + 1)),
    ]);
    const evidence = await gatherEvidence(world, workload);
    printFigures(evidence, faults);
    hasPassed = await runChecks(evidence, { ...reactionChecks, ...checks });
    return hasPassed;
  } finally {
    await stop(!hasPassed);
    process.off("SIGINT", interrupt).off("SIGTERM", interrupt);
  }
}

/** Spreads the runs over the time of the faults. */
async function driveRuns(workload: Workload, runs: number, progress: () => number) {
  const driving: Promise<void>[] = [];
  while (driving.length < runs) {
    if (driving.length < runs * progress()) driving.push(workload.drive(driving.length));
    // It is awaited below.
    driving.at(-1)?.catch(() => {});
    await pause(100);
  }
  await Promise.all(driving);
}

async function runChecks(evidence: Evidence, all: Record<string, Check>): Promise<boolean> {
  let hasPassed = true;
  for (const [name, check] of Object.entries(all)) {
    const violations: string[] = [];
    for await (const violation of check(evidence)) violations.push(violation);
    console.log(violations.length === 0 ? `  ok      ${name}` : `  FAILED  ${name} (${violations.length})`);
    for (const violation of violations.slice(0, SHOWN_VIOLATIONS)) console.log(`          ${violation.slice(0, 2000)}`);
    hasPassed &&= violations.length === 0;
  }
  return hasPassed;
}

/** Shows that the faults met work in progress, without which the checks would prove little. */
function printFigures({ workload, journals, lines, repeats }: Evidence, faults: Faults) {
  const all = [...journals.values()].flat();
  const list = (counts: Iterable<[string, number]>) =>
    [...counts]
      .sort(([a], [b]) => a.localeCompare(b))
      .map(([name, count]) => `${name} ${count}`)
      .join(", ");
  const endings = dataOf(all, "AgentRunCompleted").map(({ status, failure }) => failure?.family ?? status);
  const takeOvers = [...journals.values()].flatMap((events) =>
    events
      .filter(({ type }) => type === "run.claimed" || type === "run.waiting")
      .filter(({ type }, index, both) => type === "run.claimed" && both[index - 1]?.type === type),
  );
  const interrupted = dataOf(all, "tool.completed").filter(({ lost }) => lost);
  console.log(`  faults: ${list(Object.entries(faults.counts))}`);
  console.log(`  ${journals.size} runs, continuations included: ${list(tally(endings))}`);
  console.log(
    `  ${takeOvers.length} take-overs, ${lines.length} lines, ${interrupted.length} interrupted calls, ` +
      `${workload.steering.length} acknowledged steering messages, ${repeats} public events repeated`,
  );
}
