// How long a run stands still when its worker is lost: from the signal to the run's next request to the model.
import { loadavg } from "node:os";
import { pause } from "../../infra/async/pause.ts";
import { Fleet } from "../support/fleet.ts";

const TRIALS = Number(process.argv[2] ?? 5);

const cases = [
  { name: "killed, another worker", signal: "SIGKILL", isAlone: false },
  { name: "frozen, another worker", signal: "SIGSTOP", isAlone: false },
  { name: "killed, the only process, restarted", signal: "SIGKILL", isAlone: true },
] as const;

async function measure({ signal, isAlone }: (typeof cases)[number], sandbox: "auto" | "off") {
  const fleet = await new Fleet().open();
  try {
    if (!isAlone) await fleet.serve("--except", "worker");
    const start = () => (isAlone ? fleet.serve() : fleet.serve("--only", "worker"));
    const seconds: number[] = [];
    let survivors = 0;
    for (let owner = await start(); seconds.length < TRIALS;) {
      const run = await fleet.startBusyRun(sandbox);
      const standby = isAlone ? undefined : await start();
      // The lease is renewed at intervals, and the signal should fall anywhere between two.
      await pause(Math.random() * 1000);
      const lostAt = performance.now();
      owner.signal(signal);
      const next = standby ?? (await start());
      await fleet.cli.stint(["wait", run.runId]);
      seconds.push((run.seen.askedAgainAt - lostAt) / 1000);
      survivors += run.seen.survivors.length;
      await owner.kill();
      owner = next;
    }
    seconds.sort((a, b) => a - b);
    return { median: seconds[seconds.length >> 1]!.toFixed(1), slowest: seconds.at(-1)!.toFixed(1), survivors };
  } finally {
    await fleet.close();
  }
}

const rows = [];
for (const each of cases) {
  for (const sandbox of ["auto", "off"] as const)
    rows.push({ case: each.name, sandbox, ...(await measure(each, sandbox)), load: loadavg()[0]!.toFixed(1) });
}
console.table(rows);
