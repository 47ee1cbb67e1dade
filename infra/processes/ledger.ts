import { mkdirSync, readdirSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Marker, formatMarker, parseMarker } from "./marker.ts";

/**
 * The process groups that one supervisor has started, on disk where others can read them when it is dead or frozen.
 * It finds what the marker cannot: servers that overwrite their environment, and the system programs of macOS, which
 * hide theirs. Group ids are reused, so a ledger counts only while its watcher lives.
 */
export class Ledger {
  readonly folder: string;

  constructor(supervisorId: string) {
    this.folder = join(tmpdir(), `stint-processes-${encodeURIComponent(supervisorId)}`);
  }

  /** Safe to repeat, as it must be: systems clear old folders out of their temporary space. */
  create(): void {
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
  }

  /** An entry is a symlink because that is written whole or not at all. */
  add(group: number, marker: Marker): void {
    this.remove(group);
    symlinkSync(formatMarker(marker), join(this.folder, String(group)));
  }

  remove(group: number): void {
    rmSync(join(this.folder, String(group)), { force: true });
  }

  entries(): { group: number; marker: Marker }[] {
    return (ifReadable(() => readdirSync(this.folder)) ?? []).flatMap((name) => {
      const marker = parseMarker(ifReadable(() => readlinkSync(join(this.folder, name))) ?? "");
      return marker ? [{ group: Number(name), marker }] : [];
    });
  }

  destroy(): void {
    rmSync(this.folder, { recursive: true, force: true });
  }
}

/** Another supervisor's entries come and go while they are read. */
function ifReadable<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
