import type { JsMsg } from "@nats-io/jetstream";
import type { Origin } from "../../schemas/commit.ts";
import { compiled } from "../../schemas/compiled.ts";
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
import { type Delivery, type Parking, PARKING_CHECK_MS } from "./parking.ts";
import { getMessage } from "./read.ts";
import type { Store } from "./store.ts";
import { type QueueScope, type Settlement, WorkQueue } from "./work-queue.ts";

const CAPACITY = 256;
const RETRY_DELAYS_MS = [50, 200, 1000, 3000];
const OUTAGE_DELAY_MS = 500;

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
  /** How many events it holds at once. */
  capacity?: number;
  scope?: QueueScope;
}

/** Starts a durable consumer of the public stream. Each entity's events are handled one at a time. */
export async function startReactor(name: string, around: Surroundings, reactions: Reactions): Promise<Service> {
  const { capacity = CAPACITY, scope } = around;
  const log = around.log.child({ service: name });
  const queue = await WorkQueue.open(around.store, name, Object.keys(reactions) as PublicType[], log, scope);
  const reactor = new Reactor(name, reactions, { ...around, log });
  // What was parked earlier must be known before the first event comes.
  await around.parking.list();
  return keepRunning(
    log,
    (stopping) => queue.serve({ capacity, handle: (message) => reactor.handle(message, stopping) }, stopping),
    async (stopping) => {
      await reactor.retryParked(stopping);
      await pause(PARKING_CHECK_MS, stopping);
    },
  );
}

type Attempt = { settlement: Settlement } | { error: unknown };

class Reactor {
  readonly #name: string;
  readonly #reactions: Reactions;
  readonly #around: Surroundings;
  readonly #lanes = new Lanes();

  constructor(name: string, reactions: Reactions, around: Surroundings) {
    this.#name = name;
    this.#reactions = reactions;
    this.#around = around;
  }

  async handle(message: JsMsg, stopping: AbortSignal): Promise<Settlement> {
    const { delivery, event } = openEnvelope(this.#name, message);
    return this.#lanes.run(delivery.entity, () => this.#reactOrPark(delivery, () => event ?? message.json(), stopping));
  }

  async retryParked(stopping: AbortSignal): Promise<void> {
    const { store, parking } = this.#around;
    for (const parked of await parking.retriesFor(this.#name)) {
      if (stopping.aborted) return;
      const stored = await getMessage(store, EVENTS_STREAM, { seq: parked.seq });
      if (stored) await this.#lanes.run(parked.entity, () => this.#reactOrPark(parked, () => stored.json(), stopping));
      else await parking.remove(parked);
    }
  }

  async #reactOrPark(delivery: Delivery, readEvent: () => unknown, stopping: AbortSignal): Promise<Settlement> {
    const { parking, log } = this.#around;
    if (await parking.parkIfBehind(delivery, log)) return "done";
    const attempt = await this.#attempt(readEvent, stopping);
    if ("error" in attempt) await parking.park(delivery, attempt.error, log);
    else if (attempt.settlement === "done") await parking.remove(delivery);
    return "error" in attempt ? "done" : attempt.settlement;
  }

  async #attempt(readEvent: () => unknown, stopping: AbortSignal): Promise<Attempt> {
    let failures = 0;
    do {
      try {
        return { settlement: (await this.#react(parsePublicEvent(readEvent()))) ?? "done" };
      } catch (err) {
        if (stopping.aborted) break;
        const delayMs = isNatsOutage(err) || isPostgresOutage(err) ? OUTAGE_DELAY_MS : RETRY_DELAYS_MS[failures++];
        if (delayMs === undefined) return { error: err };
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
}

/** Says what a message of the public stream would be parked as, whatever it holds. */
export function openEnvelope(service: string, message: JsMsg): { delivery: Delivery; event?: CloudEvent } {
  const { seq } = message;
  try {
    const event = compiled(CloudEvent).parse(message.json());
    return { event, delivery: { service, seq, entity: `${event.entitykind}.${event.subject}`, type: event.type } };
  } catch {
    return { delivery: { service, seq, entity: `unreadable.${seq}`, type: message.subject } };
  }
}
