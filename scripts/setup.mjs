// Makes a fresh clone ready to run. Plain JavaScript, because nothing is installed yet.
import { spawnSync } from "node:child_process";
import { statSync } from "node:fs";

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

function npm(...args) {
  // Standard output stays free for the command that follows, which may print JSON.
  const { status } = spawnSync("npm", args, { stdio: ["ignore", process.stderr, process.stderr] });
  if (status !== 0) process.exit(status ?? 1);
}

if (changedAt("node_modules/.package-lock.json") < changedAt("package-lock.json")) npm("ci", "--include=dev");
npm("run", "--silent", "build");
