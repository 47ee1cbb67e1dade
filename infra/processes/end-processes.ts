import { setTimeout } from "node:timers/promises";
import { StintError } from "../../schemas/errors.ts";
import { Ledger } from "./ledger.ts";
import type { Selector } from "./marker.ts";
import { type ProcessRow, readProcessTable } from "./process-table.ts";

/** Enough for git to remove its lock files, and well inside the second that a stop may take. */
const TERM_GRACE_MS = 300;
const GIVE_UP_MS = 10_000;
const POLL_MS = 15;

/** False when the group has no member that this user may signal. */
export function signalGroup(group: number, signal: NodeJS.Signals | 0): boolean {
  try {
    // Below 2 the number would mean this process's own group, or every process.
    return group > 1 && process.kill(-group, signal);
  } catch {
    return false;
  }
}

/** Adds the groups of selected processes and of all descendants to `groups`, and returns their members. */
function findMembers(table: readonly ProcessRow[], selects: Selector, groups: Set<number>): ProcessRow[] {
  const ownGroup = table.find((row) => row.pid === process.pid)?.group;
  const others = table.filter((row) => row.group !== ownGroup);
  const members = new Map<number, ProcessRow>();
  for (let known = -1; known < members.size;) {
    known = members.size;
    for (const row of others) {
      if (groups.has(row.group) || members.has(row.parent) || (row.marker && selects(row.marker))) {
        members.set(row.pid, row);
        groups.add(row.group);
      }
    }
  }
  return [...members.values()];
}

/** Resolves once the selected processes of this host are gone, with their groups and their descendants. */
export async function endProcesses(selects: Selector, supervisorId: string): Promise<void> {
  const startedAt = performance.now();
  let table = await readProcessTable();
  const watched = new Set([supervisorId, ...table.flatMap((row) => row.watches ?? [])]);
  const entries = [...watched].flatMap((id) => {
    const ledger = new Ledger(id);
    return ledger.entries().flatMap(({ group, marker }) => (selects(marker) ? [{ ledger, group }] : []));
  });
  // Shells come first. One that outlived its child would go on to its next command.
  const groups = new Set(entries.map(({ group }) => group));
  const asked = new Set<number>();

  // One empty scan proves nothing: a process can fork and exit while the table is read.
  for (let emptyScans = 0; ; table = await readProcessTable()) {
    const members = findMembers(table, selects, groups);
    emptyScans = members.length === 0 ? emptyScans + 1 : 0;
    if (emptyScans === 2) break;
    if (emptyScans === 1) continue;

    const elapsedMs = performance.now() - startedAt;
    for (const group of groups) {
      if (!asked.has(group)) signalGroup(group, "SIGTERM");
      else if (elapsedMs > TERM_GRACE_MS) signalGroup(group, "SIGKILL");
      asked.add(group);
    }
    if (elapsedMs > GIVE_UP_MS) {
      const pids = members.map((row) => row.pid).join(", ");
      const message = `Processes of a run did not end (pid ${pids}). They may be another user's: end them by hand.`;
      throw new StintError("unavailable", "processes_survive", message);
    }
    await setTimeout(Math.max(POLL_MS, elapsedMs / 10));
  }
  for (const { ledger, group } of entries) ledger.remove(group);
}
