// How long a run stands still when its worker is lost: from the signal to the run's next request to the model.
import { loadavg } from "node:os";
import { becomesTrueWithin, pause } from "../../infra/async/pause.ts";
import { Fleet } from "../support/fleet.ts";

const TRIALS = Number(process.argv[2] ?? 5);

const cases = [
  { name: "killed, another worker", signal: "SIGKILL", isAlone: false },
  { name: "frozen, another worker", signal: "SIGSTOP", isAlone: false },
  { name: "killed, the only process, restarted", signal: "SIGKILL", isAlone: true },
] as const;

/** Each signal hits two runs: one with a sandbox and one without. */
async function measure({ name, signal, isAlone }: (typeof cases)[number]) {
  const fleet = await new Fleet().open();
  try {
    if (!isAlone) await fleet.serve("--except", "worker");
    const start = () => (isAlone ? fleet.serve() : fleet.serve("--only", "worker"));
    let owner = await start();
    for (let trial = 0; trial < TRIALS; trial++) {
      const runs = await Promise.all([fleet.startBusyRun("auto"), fleet.startBusyRun("off")]);
      const standby = isAlone ? undefined : await start();
      // The lease is renewed at intervals, and the signal should fall anywhere between two.
      await pause(Math.random() * 1000);
      const lostAt = performance.now();
      owner.signal(signal);
      const next = standby ?? (await start());
      await becomesTrueWithin(60_000, () => runs.every(({ seen }) => seen.askedAgainAt > 0));
      const [sandboxed, plain] = runs.map(({ seen }) => ((seen.askedAgainAt - lostAt) / 1000).toFixed(1));
      const survivors = runs.flatMap(({ seen }) => seen.survivors).length;
      const load = loadavg()[0]!.toFixed(1);
      console.log(`${name}: ${sandboxed} s with a sandbox, ${plain} s without, ${survivors} survivors, load ${load}`);
      await Promise.all(runs.map(({ runId }) => fleet.cli.stint(["wait", runId])));
      await owner.kill();
      owner = next;
    }
  } finally {
    await fleet.close();
  }
}

for (const each of cases) await measure(each);
