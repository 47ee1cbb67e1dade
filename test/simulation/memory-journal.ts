import { nameOf } from "../../infra/journal/address.ts";
import { type Commit, stamp } from "../../infra/journal/commit.ts";
import type { Journal } from "../../infra/journal/journal.ts";
import type { Origin } from "../../schemas/commit.ts";
import type { EntityKind, EntityRef } from "../../schemas/events/entities.ts";
import type { Host, Scheduler } from "./scheduler.ts";

const REPEATED_SENDS = 0.1;
const LOST_NUDGES = 0.3;

export type Stored<Kind extends EntityKind = EntityKind> = Commit<Kind> & { writer: Host };

/** Keeps the promises of the journal on NATS, and no more: a command may be stored twice, and a nudge may be lost. */
export class MemoryJournal {
  readonly commits: Stored[] = [];
  onCommit = (_commit: Commit) => {};
  onNudge = (_entity: EntityRef) => {};
  readonly #byEntity = new Map<string, Stored[]>();
  readonly #scheduler: Scheduler;

  constructor(scheduler: Scheduler) {
    this.#scheduler = scheduler;
  }

  of<Kind extends EntityKind>(entity: EntityRef<Kind>) {
    return (this.#byEntity.get(nameOf(entity)) ?? []) as unknown as Stored<Kind>[];
  }

  connect(host: Host): Pick<Journal, "append" | "send" | "nudge" | "onNudge" | "read" | "ownCommit"> {
    const request = <Result>(effect: () => Result) => this.#scheduler.request(host, effect);
    const happens = (odds: number) => this.#scheduler.random.between(0, 1) < odds;
    const nudge = (entity: EntityRef) => {
      if (!happens(LOST_NUDGES)) this.onNudge(entity);
    };
    const after = <Kind extends EntityKind>(entity: EntityRef<Kind>, afterSeq: number) =>
      request(() => this.of(entity).filter(({ seq }) => seq > afterSeq));
    return {
      nudge,
      onNudge: () => () => {},
      ownCommit: (_entity, seq) => (this.commits[seq - 1]?.writer === host ? this.commits[seq - 1] : undefined),
      append: (entity, origin, events, afterSeq) =>
        request(() =>
          (this.of(entity).at(-1)?.seq ?? 0) === afterSeq ? this.#store(host, entity, origin, events) : undefined,
        ),
      send: async (entity, origin, commands) => {
        const events = stamp(entity.kind, commands);
        do await request(() => this.#store(host, entity, origin, events));
        while (happens(REPEATED_SENDS));
        nudge(entity);
      },
      async *read(entity, afterSeq = 0) {
        yield* await after(entity, afterSeq);
      },
    };
  }

  #store(writer: Host, entity: EntityRef, origin: Origin, written: object[]) {
    const seq = this.commits.length + 1;
    const events = written.map((event, index) => ({ ...event, id: `${seq}-${index}` }));
    const commit = { entity, seq, origin, events, writer } as Stored;
    this.commits.push(commit);
    this.#byEntity.set(nameOf(entity), [...this.of(entity), commit]);
    this.onCommit(commit);
    return seq;
  }
}
