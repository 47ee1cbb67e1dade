import { takeCheckpoint } from "../../../infra/worktrees/checkpoint.ts";
import { messageOf } from "../../../schemas/errors.ts";
import type { Hold } from "../hold.ts";

/** The work matters more than the means to fork it, so a checkpoint that fails is only noted. */
export async function checkpoint(hold: Hold): Promise<void> {
  const data = await takeCheckpoint(hold.request.place.path).then(
    (taken) => ({ checkpoint: taken }),
    (error: unknown) => ({ problem: messageOf(error) }),
  );
  hold.record({ type: "files.checkpointed", data });
}
