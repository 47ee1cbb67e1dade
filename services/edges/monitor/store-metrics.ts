import { Counter, Gauge, Registry } from "prom-client";
import { finishesWithin } from "../../../infra/async/pause.ts";
import { journalEnds, queueDepths, relayLag } from "../../../infra/nats/lag.ts";
import type { Platform } from "../../../infra/platform.ts";
import { COUNTERS, RUN_LABELS } from "../../../schemas/metrics.ts";
import { projectionProgress } from "../api/queries/read-models.ts";

/** Well inside Prometheus's default time-out, so that a store that is away does not take the other figures with it. */
const ANSWER_WITHIN_MS = 4000;
const TABLE_READERS = ["projector", "presence-roster", "meter"];

/** Figures of the whole store, read when asked for. Every process that gives them gives the same. */
export async function storeMetrics(platform: Platform): Promise<Registry> {
  const registry = new Registry();
  const gauge = (name: string, help: string, ...labelNames: string[]): Gauge =>
    new Gauge({ name, help, labelNames, registers: [registry] });
  const lag = gauge("stint_journal_lag_commits", "Commits that a reader of the journal has yet to handle.", "service");

  async function fromNats(): Promise<void> {
    const { store, parking, checkpoints } = platform;
    const [unrelayed, depths, parked, account] = await Promise.all([
      relayLag(store, checkpoints),
      queueDepths(store),
      parking.list(),
      store.manager.getAccountInfo(),
    ]);
    lag.set({ service: "relay" }, unrelayed);
    const waiting = gauge("stint_queue_waiting_events", "Events that no copy of a service has taken yet.", "service");
    const held = gauge("stint_queue_held_events", "Events in hand, or put off until later.", "service");
    for (const depth of depths) {
      waiting.set({ service: depth.service }, depth.waiting);
      held.set({ service: depth.service }, depth.held);
    }
    gauge("stint_parked_events", "Events that kept failing, and wait for stint doctor.").set(parked.length);
    gauge("stint_stored_bytes", "What JetStream holds on disk, replicas included.").set(account.storage);
    await store.probe();
  }

  async function fromPostgres(): Promise<void> {
    const { database } = platform;
    const totals = await database.selectFrom("stint_meter_totals").selectAll().execute();
    for (const [name, { help, labels }] of Object.entries(COUNTERS)) {
      const counter = new Counter({ name, help, labelNames: [...RUN_LABELS, ...labels], registers: [registry] });
      for (const total of totals) if (total.name === name) counter.inc(JSON.parse(total.labels), total.value);
    }
    const counts = await database
      .selectFrom("stint_meter_runs")
      .select(({ fn }) => ["labels", "state", fn.countAll().as("count")])
      .groupBy(["labels", "state"])
      .execute();
    const runs = gauge("stint_runs", "Runs that have not ended.", ...RUN_LABELS, "state");
    for (const { labels, state, count } of counts) runs.set({ ...JSON.parse(labels), state }, Number(count));
  }

  async function fromBoth(): Promise<void> {
    const ends = await journalEnds(platform.store);
    for (const service of TABLE_READERS) {
      const { done, total } = await projectionProgress(platform, ends, service);
      lag.set({ service }, total - done);
    }
  }

  const [nats, postgres] = await Promise.all(
    [fromNats(), fromPostgres(), fromBoth()].map((read) => finishesWithin(ANSWER_WITHIN_MS, read).catch(() => false)),
  );
  const up = gauge("stint_store_up", "1 when NATS takes a write, and when Postgres answers.", "store");
  up.set({ store: "nats" }, Number(nats));
  up.set({ store: "postgres" }, Number(postgres));
  return registry;
}
