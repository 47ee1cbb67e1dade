// The parent of a home's servers. It is a process of its own, in a session of its own, so that the servers depend on
// no one Stint process and on no terminal. Its standard error is the servers' log.
import { fstatSync, ftruncateSync } from "node:fs";
import { messageOf } from "../../schemas/errors.ts";
import { Keeper } from "./keeper.ts";
import { takeLock } from "./lock.ts";

const MAX_LOG_BYTES = 10_000_000;

process.umask(0o077);
// A full disk must not end the keeper for want of a log line.
process.stderr.on("error", () => {});

try {
  const lock = await takeLock(process.cwd());
  if (lock) {
    if (fstatSync(process.stderr.fd).size > MAX_LOG_BYTES) ftruncateSync(process.stderr.fd);
    console.error(`${new Date().toISOString()} keeper: runs as process ${process.pid}`);
    const keeper = new Keeper(lock);
    process.on("SIGTERM", () => void keeper.end());
    keeper.listen();
  }
} catch (error) {
  console.error(`Cannot lock ${process.cwd()}: ${messageOf(error)}`);
  process.exitCode = 1;
}
