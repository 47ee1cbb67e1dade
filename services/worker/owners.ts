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
  #reconnectedAt = -Infinity;
  #onReconnect = (): void => {};

  constructor(store: Store, workerId: string) {
    this.#store = store;
    this.#questions = store.connection.subscribe(subjectOf(workerId), {
      callback: (error, question) => {
        if (!error) question.respond(JSON.stringify(this.#claims.has(question.string())));
      },
    });
    void this.#watchConnection();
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
    if (await ask()) return true;
    // The silence may have been this worker's own connection.
    await this.#store.outages.waitOut(() => this.#store.connection.flush());
    const graceMs = this.#reconnectedAt + RECONNECT_GRACE_MS - performance.now();
    if (graceMs <= 0) return false;
    await pause(graceMs);
    return this.stillHolds(runId, { workerId, epoch });
  }

  onReconnect(listener: () => void): void {
    this.#onReconnect = listener;
  }

  close(): void {
    this.#questions.unsubscribe();
  }

  async #watchConnection(): Promise<void> {
    for await (const { type } of this.#store.connection.status()) {
      if (type !== "reconnect") continue;
      this.#reconnectedAt = performance.now();
      this.#onReconnect();
    }
  }
}

function subjectOf(workerId: string): string {
  return `stint.owner.${workerId}`;
}

function claimOf(runId: string, epoch: number): string {
  return `${runId} ${epoch}`;
}
