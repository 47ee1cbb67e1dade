import type { JsMsg } from "@nats-io/jetstream";
import type { Origin } from "../../schemas/commit.ts";
import { messageOf } from "../../schemas/errors.ts";
import {
  CloudEvent,
  EVENTS_STREAM,
  parsePublicEvent,
  type PublicEvent,
  type PublicType,
} from "../../schemas/events/public.ts";
import { Lanes } from "../async/lanes.ts";
import { pause } from "../async/pause.ts";
import { keepRunning, type Service } from "../async/service.ts";
import type { Log } from "../log.ts";
import { isPostgresOutage } from "../postgres/connect.ts";
import { isNatsOutage } from "./outages.ts";
import type { ParkedEvent, Parking } from "./parking.ts";
import type { Store } from "./store.ts";
import { type Settlement, WorkQueue } from "./work-queue.ts";

const CAPACITY = 256;
const RETRY_DELAYS_MS = [50, 200, 1000, 3000];
const OUTAGE_DELAY_MS = 500;
const PARKING_CHECK_MS = 1000;

/** Nothing when the event is dealt with, or the time after which it should come again. */
export type Outcome = void | { retryInMs: number };

/**
 * A service's reactions, by event type. An event may come twice, and after a crash out of order, so a reaction decides
 * from the journal and derives the ids of what it creates. `origin` is for the commits that it makes.
 */
export type Reactions = { [Type in PublicType]?: (event: PublicEvent<Type>, origin: Origin) => Promise<Outcome> };

interface Surroundings {
  store: Store;
  parking: Parking;
  log: Log;
}

/** Starts a durable consumer of the public stream. Each entity's events are handled one at a time. */
export async function startReactor(name: string, around: Surroundings, reactions: Reactions): Promise<Service> {
  const log = around.log.child({ service: name });
  const queue = await WorkQueue.open(around.store, name, Object.keys(reactions) as PublicType[], log);
  const reactor = new Reactor(name, reactions, { ...around, log });
  await reactor.readParked();
  return keepRunning(
    log,
    (stopping) => queue.serve({ capacity: CAPACITY, handle: (message) => reactor.handle(message, stopping) }, stopping),
    async (stopping) => {
      await reactor.retryParked(stopping);
      await pause(PARKING_CHECK_MS, stopping);
    },
  );
}

type Attempt = { settlement: Settlement } | { error: string };

class Reactor {
  readonly #name: string;
  readonly #reactions: Reactions;
  readonly #around: Surroundings;
  readonly #lanes = new Lanes();
  /** Entities whose next event may have to wait behind a parked one. */
  readonly #suspects = new Set<string>();

  constructor(name: string, reactions: Reactions, around: Surroundings) {
    this.#name = name;
    this.#reactions = reactions;
    this.#around = around;
  }

  async handle(message: JsMsg, stopping: AbortSignal): Promise<Settlement> {
    const event = envelopeOf(message);
    const entity = event ? `${event.entitykind}.${event.subject}` : `unreadable.${message.seq}`;
    return this.#lanes.run(entity, async () => {
      const attempt = (await this.#isBlocked(entity, message.seq))
        ? { error: "An earlier event of this entity is parked." }
        : await this.#attempt(() => event ?? message.json(), stopping);
      if ("settlement" in attempt) return attempt.settlement;
      const type = event?.type ?? message.subject;
      await this.#park({ service: this.#name, entity, seq: message.seq, type }, attempt.error);
      return "done";
    });
  }

  async readParked(): Promise<ParkedEvent[]> {
    const parked = await this.#around.parking.list(this.#name);
    for (const { entity } of parked) this.#suspects.add(entity);
    return parked;
  }

  async retryParked(stopping: AbortSignal): Promise<void> {
    const { store, parking } = this.#around;
    for (const { retryRequested, ...parked } of await this.readParked()) {
      if (!retryRequested) continue;
      await this.#lanes.run(parked.entity, async () => {
        if (await this.#isBlocked(parked.entity, parked.seq)) return;
        const stored = await store.manager.streams.getMessage(EVENTS_STREAM, { seq: parked.seq });
        const attempt = await this.#attempt(() => stored?.json(), stopping);
        if ("error" in attempt) await this.#park(parked, attempt.error);
        else if (attempt.settlement === "done") await parking.remove(parked);
      });
    }
  }

  async #isBlocked(entity: string, seq: number): Promise<boolean> {
    if (!this.#suspects.has(entity)) return false;
    const parked = (await this.readParked()).filter((event) => event.entity === entity);
    if (parked.length === 0) this.#suspects.delete(entity);
    return parked.some((event) => event.seq < seq);
  }

  async #attempt(readEvent: () => unknown, stopping: AbortSignal): Promise<Attempt> {
    let failures = 0;
    do {
      try {
        return { settlement: (await this.#react(parsePublicEvent(readEvent()))) ?? "done" };
      } catch (err) {
        if (stopping.aborted) break;
        const delayMs = isNatsOutage(err) || isPostgresOutage(err) ? OUTAGE_DELAY_MS : RETRY_DELAYS_MS[failures++];
        if (delayMs === undefined) return { error: messageOf(err) };
        this.#around.log.debug({ err }, "reaction failed; trying again");
        await pause(delayMs, stopping);
      }
    } while (!stopping.aborted);
    return { settlement: "leave" };
  }

  async #react(event: PublicEvent): Promise<Outcome> {
    const reaction = this.#reactions[event.type] as
      | ((event: PublicEvent, origin: Origin) => Promise<Outcome>)
      | undefined;
    return reaction?.(event, { workspace: event.workspace, correlationId: event.correlationid, causationId: event.id });
  }

  async #park(event: Omit<ParkedEvent, "error" | "parkedAt">, error: string): Promise<void> {
    this.#around.log.error({ ...event, error }, "event parked; see stint doctor");
    this.#suspects.add(event.entity);
    await this.#around.parking.park({ ...event, error, parkedAt: new Date().toISOString() });
  }
}

function envelopeOf(message: JsMsg): CloudEvent | undefined {
  try {
    return CloudEvent.parse(message.json());
  } catch {
    return undefined;
  }
}
