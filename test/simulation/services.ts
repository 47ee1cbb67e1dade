import { vi } from "vitest";
import { AwakeClock } from "../../infra/async/awake-clock.ts";
import { Lanes } from "../../infra/async/lanes.ts";
import { Entities } from "../../infra/journal/entities.ts";
import type { Snapshots } from "../../infra/journal/snapshots.ts";
import { silentLog } from "../../infra/log.ts";
import { ModelSource } from "../../infra/model-source.ts";
import { type Outcome, type Reactions, startReactor } from "../../infra/nats/reactor.ts";
import type { Platform } from "../../infra/platform.ts";
import type { Origin } from "../../schemas/commit.ts";
import type { Entity, EntityKind } from "../../schemas/events/entities.ts";
import type { CloudEvent, PublicEvent } from "../../schemas/events/public.ts";
import { claimRun } from "../../services/worker/claim.ts";
import { driveRun } from "../../services/worker/drive.ts";
import { Hold } from "../../services/worker/hold.ts";
import type { Owners } from "../../services/worker/owners.ts";
import { SpaceRules } from "../../services/worker/space-rules.ts";
import type { Workbench } from "../../services/worker/workbench.ts";
import { type Agent, MODEL } from "./agent.ts";
import type { MemoryJournal } from "./memory-journal.ts";
import type { Consumer } from "./memory-queue.ts";
import type { Host, Scheduler } from "./scheduler.ts";

export interface Surroundings {
  scheduler: Scheduler;
  journal: MemoryJournal;
  agent: Agent;
  workers: Worker[];
}

/** The parts of a platform that decisions use. A service that reaches for another fails the simulation. */
export function platformOn(host: Host, around: Surroundings): Platform {
  const journal = around.journal.connect(host) as Platform["journal"];
  const snapshots = {
    load: async ({ initial }: Entity<EntityKind, unknown>) => ({ state: initial, seq: 0, commits: 0 }),
    saveIfDue() {},
  } as unknown as Snapshots;
  const own = new Map([[MODEL, around.agent.model(host)]]);
  return {
    log: silentLog,
    journal,
    entities: new Entities(journal, snapshots),
    models: new ModelSource({ own } as unknown as ConstructorParameters<typeof ModelSource>[0]),
    store: { connection: { isClosed: () => false } },
  } as Platform;
}

/** Takes the reactions that a real service would hand to NATS. */
export async function reactor(host: Host, around: Surroundings, start: (platform: Platform) => Promise<unknown>) {
  await start(platformOn(host, around));
  const reactions: Reactions = vi.mocked(startReactor).mock.lastCall![2];
  vi.mocked(startReactor).mockClear();
  const consumer: Consumer = {
    host,
    async handle(event) {
      const react = reactions[event.type as keyof Reactions] as (event: CloudEvent, origin: Origin) => Promise<Outcome>;
      const origin = { workspace: event.workspace, correlationId: event.correlationid, causationId: event.id };
      return (await react(event, origin)) ?? "done";
    },
  };
  return { consumer, types: Object.keys(reactions) };
}

/** The real claim and the real loop of a run. */
export class Worker implements Consumer {
  readonly host: Host;
  readonly holds = new Map<string, Hold>();
  readonly draining = new AbortController();
  readonly #claims = new Set<string>();
  readonly #lanes = new Lanes();
  readonly #bench: Workbench;

  constructor(host: Host, around: Surroundings) {
    const { scheduler, agent, workers } = around;
    const owners: Pick<Owners, "vouch" | "stillHolds"> = {
      vouch: (runId, epoch) => {
        this.#claims.add(`${runId} ${epoch}`);
        return () => this.#claims.delete(`${runId} ${epoch}`);
      },
      stillHolds: (runId, { workerId, epoch }) =>
        scheduler.request(host, () => {
          const owner = workers.find((worker) => worker.host.name === workerId)!;
          return scheduler.isResponsive(owner.host) && owner.#claims.has(`${runId} ${epoch}`);
        }),
    };
    // Ending processes takes time, in which the journal may move on.
    const end = () => scheduler.turn(host);
    const processes = { scope: () => ({ end, endRunning: end }), endEarlierOwners: end };
    const platform = platformOn(host, around);
    this.host = host;
    this.#bench = {
      platform,
      spaceRules: new SpaceRules(platform),
      identity: { workerId: host.name, host: "simulated", pid: 1 },
      owners: owners as Owners,
      processes: processes as unknown as Workbench["processes"],
      clock: new AwakeClock(),
      tools: agent.tools(host),
    };
  }

  async handle(event: CloudEvent) {
    const { subject: runId, data, id } = event as PublicEvent<"run.woken">;
    if (data.queued) return "done";
    return this.#lanes.run(runId, async () => {
      const claim = await claimRun(this.#bench, { runId, item: data.item, eventId: id });
      if (!("claimed" in claim)) return claim.settlement;
      const hold = new Hold(this.#bench, claim);
      this.holds.set(runId, hold);
      return driveRun(hold, this.draining.signal).finally(() => {
        this.holds.delete(runId);
        claim.forget();
      });
    });
  }
}
