// The lock on a home's stores. Node has no `flock`, so named pipes stand in: the kernel knows whether any process
// has one open, and forgets when that process dies. The folder `lock` holds two, named after their keeper. The keeper
// alone holds the first; its servers inherit the second.
import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { closeSync, constants, lstatSync, mkdtempSync, openSync, readdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { pause } from "../async/pause.ts";

export type Lock = {
  /** The open file that each server must inherit. */
  forServers: number;
  release(): void;
};

const ORPHAN_SHUTDOWN_MS = 2000;
const ORPHAN_KILL_MS = 10_000;

/** Gives nothing if a living keeper has the lock. The caller must lead the process group that its servers run in. */
export async function takeLock(folder: string): Promise<Lock | undefined> {
  const holder = `${process.pid}-${randomUUID()}`;
  const [keeper, servers] = [`${holder}.keeper`, `${holder}.servers`];
  const claim = mkdtempSync(join(folder, "lock-"));
  try {
    execFileSync("mkfifo", [keeper, servers], { cwd: claim });
    const hold = (pipe: string): number => openSync(join(claim, pipe), constants.O_RDONLY | constants.O_NONBLOCK);
    hold(keeper);
    const forServers = hold(servers);

    // A folder can replace only an empty one, so of all claims one wins.
    while (!attempt(() => renameSync(claim, join(folder, "lock")), "ENOTEMPTY", "EEXIST")) {
      if (!(await clearAbandonedLock(folder))) return undefined;
    }
    const release = (): void =>
      [servers, keeper].forEach((pipe) => rmSync(join(folder, "lock", pipe), { force: true }));
    return { forServers, release };
  } finally {
    rmSync(claim, { recursive: true, force: true });
  }
}

/** Whether a keeper runs, or servers that one left behind. */
export function isLocked(folder: string): boolean {
  return pipesIn(folder).some(isHeld);
}

export function hasKeeper(folder: string): boolean {
  return keeperPid(folder) !== undefined;
}

export function keeperPid(folder: string): number | undefined {
  return pipesIn(folder).find(isHeldByKeeper)?.processGroup;
}

/** Ends the servers that a dead keeper left and frees its lock. False, with nothing done, if the keeper lives. */
export async function clearAbandonedLock(folder: string): Promise<boolean> {
  const pipes = pipesIn(folder);
  if (pipes.some(isHeldByKeeper)) return false;
  for (const pipe of pipes) {
    await endHolders(pipe);
    // The name is unique, so this cannot take the lock from someone who got it meanwhile.
    rmSync(pipe.path, { force: true });
  }
  return true;
}

type Pipe = { path: string; processGroup: number };

function pipesIn(folder: string): Pipe[] {
  let names: string[] = [];
  attempt(() => (names = readdirSync(join(folder, "lock"))), "ENOENT");
  return names.map((name) => ({ path: join(folder, "lock", name), processGroup: Number.parseInt(name) }));
}

function isHeldByKeeper(pipe: Pipe): boolean {
  return pipe.path.endsWith(".keeper") && isHeld(pipe);
}

function isHeld({ path }: Pipe): boolean {
  if (!lstatSync(path, { throwIfNoEntry: false })?.isFIFO()) return false;
  return attempt(() => closeSync(openSync(path, constants.O_WRONLY | constants.O_NONBLOCK)), "ENXIO", "ENOENT");
}

/** The system reuses no id while a group of that id has a member, and a held pipe proves that it has. */
async function endHolders(pipe: Pipe): Promise<void> {
  for (const [signal, patienceMs] of [
    ["SIGTERM", ORPHAN_SHUTDOWN_MS],
    ["SIGKILL", ORPHAN_KILL_MS],
  ] as const) {
    if (isHeld(pipe)) attempt(() => process.kill(-pipe.processGroup, signal), "ESRCH");
    const deadline = performance.now() + patienceMs;
    while (isHeld(pipe) && performance.now() < deadline) await pause(10);
  }
  if (isHeld(pipe)) throw new Error(`the servers in process group ${pipe.processGroup} do not end`);
}

/** Whether `action` succeeded. Any failure but those named is thrown. */
function attempt(action: () => unknown, ...expectedCodes: string[]): boolean {
  try {
    action();
    return true;
  } catch (error) {
    if (expectedCodes.includes((error as NodeJS.ErrnoException).code ?? "")) return false;
    throw error;
  }
}
