import type { Subscription } from "@nats-io/transport-node";
import { pause } from "../../infra/async/pause.ts";
import type { Store } from "../../infra/nats/store.ts";

/** With the lease, this keeps a take-over from a frozen worker within five seconds. */
const ANSWER_MS = 1000;
/** After an outage, the other workers need a moment to come back too. */
const RECONNECT_GRACE_MS = 1500;

/** A redelivered work item does not mean that its owner died. Workers therefore ask each other. */
export class Owners {
  readonly #store: Store;
  readonly #claims = new Set<string>();
  readonly #questions: Subscription;
  readonly #stopListening: () => void;
  #reconnectedAt = -Infinity;

  constructor(store: Store, workerId: string) {
    this.#store = store;
    this.#questions = store.connection.subscribe(subjectOf(workerId), {
      callback: (error, question) => {
        if (!error) question.respond(JSON.stringify(this.#claims.has(question.string())));
      },
    });
    this.#stopListening = store.outages.onReconnect(() => (this.#reconnectedAt = performance.now()));
  }

  /** Answers for a claim until the returned function is called. */
  vouch(runId: string, epoch: number): () => void {
    this.#claims.add(claimOf(runId, epoch));
    return () => this.#claims.delete(claimOf(runId, epoch));
  }

  async stillHolds(runId: string, { workerId, epoch }: { workerId: string; epoch: number }): Promise<boolean> {
    const ask = (): Promise<boolean> =>
      this.#store.connection.request(subjectOf(workerId), claimOf(runId, epoch), { timeout: ANSWER_MS }).then(
        (answer) => answer.json<boolean>(),
        () => false,
      );
    for (;;) {
      const askedAt = performance.now();
      if (await ask()) return true;
      // The silence may have been this worker's own, or its server's.
      await this.#store.outages.waitOut(() => this.#store.connection.flush());
      const graceMs = this.#reconnectedAt + RECONNECT_GRACE_MS - performance.now();
      const wasHeldUp = performance.now() - askedAt > 2 * ANSWER_MS;
      if (graceMs > 0) await pause(graceMs);
      else if (!wasHeldUp) return false;
    }
  }

  close(): void {
    this.#questions.unsubscribe();
    this.#stopListening();
  }
}

function subjectOf(workerId: string): string {
  return `stint.owner.${workerId}`;
}

function claimOf(runId: string, epoch: number): string {
  return `${runId} ${epoch}`;
}
