import { pause } from "../../infra/async/pause.ts";
import { keepRunning, type Service } from "../../infra/async/service.ts";
import { startReactor } from "../../infra/nats/reactor.ts";
import type { Platform } from "../../infra/platform.ts";
import { spaceEntity } from "../../machines/space/space.ts";
import { messageOf } from "../../schemas/errors.ts";
import { purgeRuns } from "./purge.ts";
import { purgeExpired } from "./retention.ts";
import { NotYet } from "./settle.ts";
import { deleteTranscripts } from "./transcripts.ts";

const SERVICE = "purger";
const CAPACITY = 8;
const WAIT_MS = 3000;
/** Gives the read models time to start. */
const FIRST_SWEEP_MS = 20_000;
const SWEEP_MS = 3_600_000;

/** Carries out purges, and asks for those that `retention_days` makes due. It sets no timer, so an idle server may leave. */
export async function startPurger(platform: Platform): Promise<Service> {
  const { entities, journal } = platform;
  const log = platform.log.child({ service: SERVICE });
  /** A wait may last days. Meanwhile a purge does not repeat the costly part, nor say the same again. */
  const waiting = new Map<string, { isTextGone: boolean; reason: string }>();
  const reactor = await startReactor(
    SERVICE,
    { ...platform, capacity: CAPACITY },
    {
      async PurgeRequested({ id, workspace, subject: spaceId, data }, origin) {
        const { purging = [] } = await entities.load(spaceEntity, spaceId);
        const runIds = data.runIds.filter((runId) => purging.includes(runId));
        if (runIds.length === 0) return undefined;
        let { isTextGone = false, reason } = waiting.get(id) ?? {};
        waiting.delete(id);
        try {
          if (!isTextGone) await purgeRuns(platform, { workspace, spaceId, rootRunIds: runIds });
          isTextGone = true;
          await deleteTranscripts(platform, spaceId, runIds);
        } catch (error) {
          if (!(error instanceof NotYet)) throw error;
          if (error.message !== reason) log.warn({ spaceId }, `a purge waits for ${error.message}`);
          waiting.set(id, { isTextGone, reason: error.message });
          return { retryInMs: WAIT_MS };
        }
        await entities.update(spaceEntity, spaceId, origin, () => [{ type: "PurgeFinished", data: { runIds } }]);
        return undefined;
      },
    },
  );
  const sweeper = keepRunning(log, async (stopping) => {
    await pause(FIRST_SWEEP_MS, stopping);
    for (const workspace of stopping.aborted ? [] : await journal.idsOf("workspace")) {
      if (stopping.aborted) return;
      await purgeExpired(platform, workspace, Date.now()).catch((error: unknown) =>
        log.warn({ workspace, reason: messageOf(error) }, "retention_days not applied this time"),
      );
    }
    await pause(SWEEP_MS, stopping);
  });
  return {
    async stop() {
      await Promise.all([reactor.stop(), sweeper.stop()]);
    },
  };
}
