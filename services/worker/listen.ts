import type { Msg } from "@nats-io/transport-node";
import { firstRunIdOf } from "../../machines/run/continuation.ts";
import { eventSubject, type PublicEvent } from "../../schemas/events/public.ts";
import type { Hold } from "./hold.ts";
import type { Workbench } from "./workbench.ts";

const TICK_MS = 200;
const QUIET_CHECK_MS = 5000;

/** Tells the runs in hand about commands and the passing of time. Returns the function that ends that. */
export function listen({ platform, owners, processes, clock }: Workbench, holds: Map<string, Hold>): () => void {
  const { journal, store, log } = platform;
  const stopNudges = journal.onNudge("run", (runId) => holds.get(runId)?.log.refresh());
  // Nudges that were sent during the outage are lost.
  const stopReconnects = store.outages.onReconnect(() => holds.forEach((hold) => hold.log.refresh()));
  // A cluster can lose one without a reconnection. A run that writes finds out anyway, and a quiet one has to look.
  const lastSeen = new WeakMap<Hold, object>();
  const quietCheck = setInterval(() => {
    for (const hold of holds.values()) {
      if (lastSeen.get(hold) === hold.log.state) hold.log.refresh();
      lastSeen.set(hold, hold.log.state);
    }
  }, QUIET_CHECK_MS);
  const ticker = setInterval(() => {
    clock.nowMs();
    for (const hold of holds.values()) hold.watchdog.check();
  }, TICK_MS);
  // A chain may end elsewhere, while background commands of its earlier runs are still at work here.
  const endChainOf = async (ending: Msg): Promise<void> => {
    const { data } = ending.json<PublicEvent<"AgentRunCompleted">>();
    if (data.continuesAs === undefined) await processes.endChain(firstRunIdOf(data));
  };
  const endings = store.connection.subscribe(eventSubject("*", "AgentRunCompleted"), {
    callback(error, message) {
      if (!error) endChainOf(message).catch((err: unknown) => log.error({ err }, "processes not ended"));
    },
  });
  return () => {
    stopNudges();
    stopReconnects();
    clearInterval(quietCheck);
    clearInterval(ticker);
    endings.unsubscribe();
    owners.close();
  };
}
