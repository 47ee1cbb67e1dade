import { isDeepStrictEqual } from "node:util";
import { keepRunning, type Service } from "../../infra/async/service.ts";
import { startReactor } from "../../infra/nats/reactor.ts";
import { WorkQueue } from "../../infra/nats/work-queue.ts";
import type { Platform } from "../../infra/platform.ts";
import { deriveId } from "../../machines/derive-id.ts";
import { updateWatches, WATCHES_ID, watchesEntity } from "../../machines/pipeline/triggers.ts";
import { workspaceEntity } from "../../machines/workspace/workspace.ts";
import type { Origin } from "../../schemas/commit.ts";
import type { CloudEvent } from "../../schemas/events/public.ts";
import type { Watch } from "../../schemas/events/trigger.ts";
import type { Pipelines } from "../../schemas/settings/pipelines.ts";
import { triggerOn } from "./event-triggers.ts";

// Each type of event that a workspace's pipelines name has a durable consumer of its own, so other events cost nothing.

function consumerOf({ workspace, type, since }: Watch): string {
  return deriveId(`trigger-${workspace}-${type.replaceAll(".", "-")}`, since);
}

/** A new watch reaches back to when the settings were applied, so it misses nothing however late this runs. */
export async function syncWatches({ entities }: Platform, since: string, origin: Origin): Promise<void> {
  const { workspace } = origin;
  const load = async (): Promise<Pipelines | undefined> =>
    (await entities.load(workspaceEntity, workspace)).settings.pipelines;
  let pipelines: Pipelines | undefined;
  // Another copy may have recorded newer settings' watches meanwhile, which this one would have undone.
  do {
    pipelines = await load();
    await entities.update(watchesEntity, WATCHES_ID, origin, (watches) =>
      updateWatches(watches, { workspace, since }, pipelines),
    );
  } while (!isDeepStrictEqual(pipelines, await load()));
}

export function dropWatch({ store }: Platform, watch: Watch): Promise<void> {
  return WorkQueue.remove(store, consumerOf(watch));
}

/** Keeps one reactor running for each watch. */
export function serveWatches(platform: Platform): Service {
  const { entities, journal, log } = platform;
  const served = new Map<string, { watch: Watch; reactor: Service }>();

  const catchUp = async (): Promise<void> => {
    const watches = new Map(
      (await entities.load(watchesEntity, WATCHES_ID)).map((watch) => [consumerOf(watch), watch]),
    );
    for (const [name, { watch, reactor }] of served) {
      if (watches.has(name)) continue;
      await reactor.stop();
      // This copy may have made the consumer after another had dropped it.
      await dropWatch(platform, watch);
      served.delete(name);
    }
    for (const [name, watch] of watches) {
      if (served.has(name)) continue;
      const react = async (event: CloudEvent): Promise<void> => {
        if (event.time >= watch.since) await triggerOn(platform, event);
      };
      served.set(name, {
        watch,
        reactor: await startReactor(name, { ...platform, scope: watch }, { [watch.type]: react }),
      });
    }
  };

  const follower = keepRunning(log, async (stopping) => {
    for await (const _commit of journal.follow({ kind: "trigger", id: WATCHES_ID }, 0, stopping)) await catchUp();
  });
  return {
    async stop() {
      await follower.stop();
      await Promise.all([...served.values()].map(({ reactor }) => reactor.stop()));
    },
  };
}
