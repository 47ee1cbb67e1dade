import { readExport } from "../../../infra/journal/export-file.ts";
import { requestAt } from "../../../machines/replay/moment.ts";
import { detailOf, Replay } from "../../../machines/replay/replay.ts";
import { verifyChain } from "../../../machines/replay/verify.ts";
import type { Journals } from "../../../machines/replay/walk.ts";
import { firstRunIdOf } from "../../../machines/run/continuation.ts";
import { StintError } from "../../../schemas/errors.ts";
import type { ReplaySource } from "./replay-source.ts";

/** Replays in this process, and needs no server. */
export async function openExport(path: string, inside?: string): Promise<ReplaySource> {
  const { runId, commits } = await readExport(path);
  const journals: Journals = (id, afterSeq) => commits.get(id)?.filter(({ seq }) => seq > afterSeq) ?? [];
  const events = commits.get(inside ?? runId)?.flatMap((commit) => commit.events);
  const requested = events?.find((event) => event.type === "run.requested");
  if (!requested) {
    const message = `${path} holds no run ${inside ?? runId}. It has: ${[...commits.keys()].join(", ") || "none"}.`;
    throw new StintError("notFound", "run_not_found", message);
  }
  const firstRunId = firstRunIdOf(requested.data);
  const replay = new Replay(journals, firstRunId);
  return {
    timeline: () => replay.timeline(),
    turn: async (turn) => ({
      ...detailOf(await replay.timeline(turn), turn, await replay.moment(turn)),
      changes: { unknown: "An export holds no files." },
    }),
    request: async (turn) => requestAt(await replay.moment(turn)),
    verify: () => verifyChain(journals, firstRunId),
  };
}
