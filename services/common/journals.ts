import type { Platform } from "../../infra/platform.ts";
import type { Journals } from "../../machines/replay/walk.ts";

export function storedJournals({ journal }: Platform): Journals {
  return (id, afterSeq) => journal.read({ kind: "run", id }, afterSeq);
}
