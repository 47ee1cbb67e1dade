import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { setImmediate } from "node:timers/promises";
import { promisify } from "node:util";
import { type Marker, PROCESS_VARIABLE, WATCHER_VARIABLE, parseMarker } from "./marker.ts";

export interface ProcessRow {
  pid: number;
  parent: number;
  group: number;
  marker: Marker | undefined;
  /** The id of the supervisor whose watcher this is. */
  watches: string | undefined;
}

const variable = (name: string): RegExp => new RegExp(`(?:^|[\\0 ])${name}=([^\\0 ]+)`);
const MARKER = variable(PROCESS_VARIABLE);
const WATCHER = variable(WATCHER_VARIABLE);

/** `fields` are state, parent and group. A zombie runs no code, so it counts as gone. */
function rowsOf(pid: string, [state = "Z", parent, group]: string[], environment: string): ProcessRow[] {
  if (/^[ZX]/.test(state)) return [];
  const marker = parseMarker(MARKER.exec(environment)?.[1] ?? "");
  const watches = WATCHER.exec(environment)?.[1];
  return [{ pid: Number(pid), parent: Number(parent), group: Number(group), marker, watches }];
}

/** Empty when the process has gone or is another user's. */
function readProcFile(pid: string, name: string): string {
  try {
    return readFileSync(`/proc/${pid}/${name}`, "utf8");
  } catch (error) {
    if (["ENOENT", "ESRCH", "EACCES", "EPERM"].includes((error as NodeJS.ErrnoException).code ?? "")) return "";
    throw error;
  }
}

/** These files are in memory, so reading them directly is several times cheaper than through the thread pool. */
async function readFromProc(): Promise<ProcessRow[]> {
  const rows: ProcessRow[] = [];
  const pids = (await readdir("/proc")).filter((name) => /^\d+$/.test(name));
  for (const [index, pid] of pids.entries()) {
    if (index % 100 === 99) await setImmediate();
    const stat = readProcFile(pid, "stat");
    const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ", 3);
    const isKernelThread = fields[2] === "0";
    if (stat && !isKernelThread) rows.push(...rowsOf(pid, fields, readProcFile(pid, "environ")));
  }
  return rows;
}

/** `showEnvironment` is the option that makes this system's `ps` print environments. */
export async function readFromPs(showEnvironment: string): Promise<ProcessRow[]> {
  const columns = ["pid=", "state=", "ppid=", "pgid=", "command="].flatMap((column) => ["-o", column]);
  const options = { env: {}, maxBuffer: Infinity };
  const { stdout } = await promisify(execFile)("/bin/ps", ["-Aww", showEnvironment, ...columns], options);
  return stdout.split("\n").flatMap((line) => {
    const [pid = "", ...fields] = line.trim().split(/ +/, 4);
    return rowsOf(pid, fields, line);
  });
}

let running: Promise<unknown> = Promise.resolve();
let waiting: Promise<ProcessRow[]> | undefined;

/** The host's live processes, from a scan that starts after this call. Callers that wait together share one. */
export function readProcessTable(): Promise<ProcessRow[]> {
  if (waiting) return waiting;
  waiting = running.then(() => {
    waiting = undefined;
    return process.platform === "linux" ? readFromProc() : readFromPs("-E");
  });
  running = waiting.catch(() => {});
  return waiting;
}
