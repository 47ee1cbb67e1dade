import { statfsSync } from "node:fs";
import { pause } from "../async/pause.ts";
import { type ServerCommand, type ServerOptions, type ServerProcess, spawnServer } from "./server-process.ts";

/** With less than this free, a disk counts as full. */
export const FULL_DISK_BYTES = 16 * 2 ** 20;

/** After this NATS 2.15 takes no more writes to that stream until it is restarted. 2.10 recovers by itself. */
const GAVE_UP = /critical write error/i;
const POLL_MS = 500;

/** Starts a server, and ends it if it gives up on writing, for its supervisor to start it again. */
export function spawnMindingDisk(command: ServerCommand, options: ServerOptions, onGaveUp: () => void): ServerProcess {
  let hasGivenUp = false;
  const server = spawnServer(command, {
    ...options,
    onOutput(line) {
      options.onOutput?.(line);
      if (hasGivenUp || !GAVE_UP.test(line)) return;
      hasGivenUp = true;
      onGaveUp();
      void stopOnceThereIsRoom(server, command.cwd);
    },
  });
  return server;
}

/** Until then it still serves reads, and a new one would only fail again. */
async function stopOnceThereIsRoom(server: ServerProcess, folder: string): Promise<void> {
  do await pause(POLL_MS);
  while (freeBytes(folder) < FULL_DISK_BYTES);
  await server.stop();
}

export function freeBytes(folder: string): number {
  const { bavail, bsize } = statfsSync(folder);
  return bavail * bsize;
}
