// Makes a fresh clone ready to run. Plain JavaScript, so that an older Node.js gets as far as the message.
import { spawnSync } from "node:child_process";
import { lstatSync } from "node:fs";

const statOf = (path) => lstatSync(path, { throwIfNoEntry: false });

function npm(...args) {
  // Standard output stays free for the command that follows, which may print JSON.
  const { status } = spawnSync("npm", args, { stdio: ["ignore", process.stderr, process.stderr] });
  if (status !== 0) process.exit(status ?? 1);
}

if (parseInt(process.versions.node) < 26) {
  console.error(`Stint needs Node.js 26 or later, and this is ${process.versions.node}. Install a newer one.`);
  process.exit(1);
}

// A linked node_modules belongs to another checkout, and npm ci would empty it.
const isLinked = statOf("node_modules")?.isSymbolicLink();
const isStale = (statOf("node_modules/.package-lock.json")?.mtimeMs ?? 0) < statOf("package-lock.json").mtimeMs;
if (isStale && !isLinked) {
  console.error("Installing the dependencies.");
  npm("ci", "--include=dev", "--no-audit", "--no-fund", "--loglevel=error");
}
npm("run", "--silent", "build");
