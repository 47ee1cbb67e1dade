/** Every process of a run inherits this variable, so it can be found after it has left its group and its parent. */
export const PROCESS_VARIABLE = "STINT_PROCESS";

/** Holds the id of the supervisor that a watcher stands behind. */
export const WATCHER_VARIABLE = "STINT_WATCHER";

export interface Marker {
  /** Run ids repeat across stores. */
  storeId: string;
  supervisorId: string;
  rootRunId: string;
  runId: string;
  epoch: number;
  /** Numbers the programs that one supervisor has started. */
  serial: number;
}

export type Selector = (marker: Marker) => boolean;

export function formatMarker({ storeId, supervisorId, rootRunId, runId, epoch, serial }: Marker): string {
  return [storeId, supervisorId, rootRunId, runId, epoch, serial].map(encodeURIComponent).join("/");
}

/** Undefined for a value that Stint did not write. */
export function parseMarker(text: string): Marker | undefined {
  try {
    const [storeId, supervisorId, rootRunId, runId, epoch, serial] = text.split("/").map(decodeURIComponent);
    if (!storeId || !supervisorId || !rootRunId || !runId || !epoch || !serial) return undefined;
    return { storeId, supervisorId, rootRunId, runId, epoch: Number(epoch), serial: Number(serial) };
  } catch {
    return undefined;
  }
}
