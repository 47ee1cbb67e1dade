import { nameOf } from "../../../infra/journal/address.ts";
import { inheritanceOf } from "../../../machines/context/fork.ts";
import { momentAt } from "../../../machines/replay/moment.ts";
import { startOf } from "../../../machines/replay/walk.ts";
import { setupIn } from "../../../machines/run/context.ts";
import type { NewRunEvent } from "../../../schemas/events/run.ts";
import type { RunSetup } from "../../../schemas/run.ts";
import { storedJournals } from "../../common/journals.ts";
import type { Hold } from "../hold.ts";

/** Gives a fork the conversation of its original. Its continuations start afresh, as any do. */
export async function inheritConversation({ request, bench }: Hold, { root }: RunSetup): Promise<NewRunEvent[]> {
  const { forkOf, relation } = request;
  if (!forkOf || relation !== "root") return [];
  const { after } = await momentAt(storedJournals(bench.platform), { cursor: startOf(forkOf.runId) }, forkOf.turn);
  const move = { from: setupIn(after.run.context).root, to: root };
  const data = inheritanceOf(after.conversation, move, forkOf.prompt);
  // The fork gets images of its own, so that its original can be purged.
  const { blobs } = bench.platform;
  for (const image of data.entries.flatMap(({ message }) => (message.role === "tool" && message.attachments) || []))
    image.blob = await blobs.put(nameOf({ kind: "run", id: request.runId }), await blobs.get(image.blob));
  return [{ type: "context.forked", data }];
}
