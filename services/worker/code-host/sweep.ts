import { pause } from "../../../infra/async/pause.ts";
import type { Platform } from "../../../infra/platform.ts";

const SWEEP_EVERY_MS = 60_000;

/** One round of revoking the tokens that a crash, or a code host that was down, has left behind. */
export async function sweepTokens({ broker, log }: Platform, stopping: AbortSignal): Promise<void> {
  void revokeAbandoned({ broker, log });
  await pause(SWEEP_EVERY_MS, stopping);
}

/** Never rejects, and nothing waits for it: the next round tries again. */
export function revokeAbandoned({ broker, log }: Pick<Platform, "broker" | "log">): Promise<void> {
  return broker.revokeAbandoned().catch((err: unknown) => log.debug({ err }, "code-host tokens not swept"));
}
