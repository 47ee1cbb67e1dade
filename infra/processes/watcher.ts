import { type ChildProcess, spawn } from "node:child_process";
import { createRequire } from "node:module";
import type { Socket } from "node:net";
import { tmpdir } from "node:os";
import { WATCHER_VARIABLE } from "./marker.ts";

/**
 * Starts a shell that waits on a pipe from this process. The pipe closes however this process ends, and the shell then
 * becomes the reaper. It has a session of its own, so that a signal to this process's group passes it by.
 */
export function startWatcher(supervisorId: string): ChildProcess {
  const reaper = createRequire(import.meta.url).resolve("#dist/infra/processes/reaper.js");
  // macOS shows the arguments of /bin/sh but not its environment, so the variable is also its name.
  const name = `${WATCHER_VARIABLE}=${supervisorId}`;
  const watcher = spawn("/bin/sh", ["-c", 'read _; exec "$@"', name, process.execPath, reaper, supervisorId], {
    cwd: "/",
    env: { [WATCHER_VARIABLE]: supervisorId, TMPDIR: tmpdir() },
    stdio: ["pipe", "ignore", "ignore"],
    detached: true,
  });
  watcher.unref();
  (watcher.stdin as Socket | undefined)?.unref();
  return watcher;
}
