import { type Deferred, deferred } from "@nats-io/transport-node";
import { LRUCache } from "lru-cache";
import { keepRunning, type Service } from "../../../infra/async/service.ts";
import { followStream } from "../../../infra/nats/follow.ts";
import type { Platform } from "../../../infra/platform.ts";
import { StintError } from "../../../schemas/errors.ts";
import { wasCut } from "../../../schemas/events/public-text.ts";
import { EVENTS_STREAM, eventSubject, parsePublicEvent, type PublicEvent } from "../../../schemas/events/public.ts";
import type { RunData } from "../../../schemas/events/run.ts";
import { wholeEvent } from "../../common/whole-event.ts";

export type Ending = RunData<"AgentRunCompleted">;

/** Covers a run that ends before whoever started it has learnt its id. */
const REMEMBERED_ENDINGS = 1000;

/** Tells of the runs that end from now on. One reader of the public stream serves any number of waiting callers. */
export class Endings implements Service {
  readonly #awaited = new Map<string, Deferred<Ending>>();
  readonly #recent = new LRUCache<string, Ending>({ max: REMEMBERED_ENDINGS });
  readonly #reading: Service;

  static async open(platform: Platform): Promise<Endings> {
    const { outages, manager } = platform.store;
    return new Endings(platform, (await outages.waitOut(() => manager.streams.info(EVENTS_STREAM))).state.last_seq);
  }

  private constructor(platform: Platform, afterSeq: number) {
    const position = { stream: EVENTS_STREAM, subject: eventSubject("*", "AgentRunCompleted"), afterSeq };
    this.#reading = keepRunning(platform.log, async (stopping) => {
      for await (const message of followStream(platform.store, position, stopping)) {
        position.afterSeq = message.seq;
        const event = parsePublicEvent(message.json()) as PublicEvent<"AgentRunCompleted">;
        this.#tell(wasCut(event.data.answer) ? (await wholeEvent(platform, event)).data : event.data);
      }
    });
  }

  knows(runId: string): boolean {
    return this.#awaited.has(runId) || this.#recent.has(runId);
  }

  of(runId: string): Promise<Ending> {
    const ended = this.#recent.get(runId);
    if (ended) return Promise.resolve(ended);
    const awaited = this.#awaited.get(runId) ?? deferred<Ending>();
    this.#awaited.set(runId, awaited);
    return awaited;
  }

  async stop(): Promise<void> {
    await this.#reading.stop();
    for (const [runId, awaited] of this.#awaited) {
      const message = `Stint was stopped before ${runId} ended. The run goes on at the next start: wait for it then.`;
      awaited.reject(new StintError("unavailable", "stopped", message));
    }
    this.#awaited.clear();
  }

  #tell(ending: Ending): void {
    this.#recent.set(ending.runId, ending);
    this.#awaited.get(ending.runId)?.resolve(ending);
    this.#awaited.delete(ending.runId);
  }
}
