import type { Platform } from "../../../../infra/platform.ts";
import { version } from "../../../../infra/version.ts";
import type { Attachment } from "../../../../schemas/conversation.ts";
import type { RunEvent } from "../../../../schemas/events/run.ts";
import { EXPORT_VERSION, type ExportRecord } from "../../../../schemas/replay.ts";

/** The journals of a run and of all that descend from it, and then their images. Nothing is held in memory but names. */
export async function* exportChain({ journal, blobs }: Platform, firstRunId: string): AsyncGenerator<ExportRecord> {
  yield { record: "header", version: EXPORT_VERSION, stint: version, runId: firstRunId };
  const [runIds, names] = [new Set([firstRunId]), new Set<string>()];
  let commits = 0;
  for (const runId of runIds) {
    for await (const { seq, events } of journal.read({ kind: "run", id: runId })) {
      yield { record: "commit", runId, seq, events };
      commits++;
      for (const event of events) {
        if (event.type === "run.restarted" || event.type === "subagent.requested") runIds.add(event.data.childRunId);
        for (const { blob } of attachmentsIn(event)) names.add(blob);
      }
    }
  }
  for (const name of names)
    yield { record: "blob", name, base64: Buffer.from(await blobs.get(name)).toString("base64") };
  yield { record: "end", runs: runIds.size, commits, blobs: names.size };
}

function attachmentsIn(event: RunEvent): Attachment[] {
  if (event.type === "tool.completed") return event.data.attachments ?? [];
  if (event.type !== "context.forked") return [];
  return event.data.entries.flatMap(({ message }) => (message.role === "tool" ? (message.attachments ?? []) : []));
}
