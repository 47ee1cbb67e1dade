import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type ServerCommand, spawnServer } from "../../../infra/local/server-process.ts";

export type TestServer = {
  url: string;
  /** The process that runs now, for signals such as SIGSTOP. */
  readonly pid: number;
  /** Ends the server as a crash would, and keeps its data. */
  kill(): Promise<void>;
  /** Starts it again, at the same URL and with the same data. One that still runs is shut down first. */
  restart(): Promise<void>;
  /** Ends the server and deletes its data. */
  stop(): Promise<void>;
};

export const temporaryFolder = (name: string) => mkdtempSync(join(tmpdir(), `stint-${name}-`));

export const removeFolder = (folder: string) => rmSync(folder, { recursive: true, force: true, maxRetries: 3 });

type TestCommand = ServerCommand & { crashSignal?: NodeJS.Signals; stopSignal?: NodeJS.Signals };

/** A script that fails before it stops its servers must not leave them running. */
const unstopped = new Set<() => void>();
process.on("exit", () => unstopped.forEach((abandon) => abandon()));

/** Runs a server that owns its working folder. */
export async function startTestServer(url: string, command: TestCommand): Promise<TestServer> {
  let current = spawnServer(command);
  const kill = () => current.stop(command.crashSignal ?? "SIGKILL");
  const abandon = () => {
    void kill();
    removeFolder(command.cwd);
  };
  unstopped.add(abandon);
  const stop = async () => {
    unstopped.delete(abandon);
    await kill();
    removeFolder(command.cwd);
  };

  await current.ready.catch(async (error: unknown) => {
    await stop();
    throw error;
  });
  return {
    url,
    get pid() {
      return current.pid!;
    },
    kill,
    stop,
    async restart() {
      await current.stop(command.stopSignal);
      current = spawnServer(command);
      await current.ready;
    },
  };
}
