import { natsDurability } from "./connect.ts";
import type { Store } from "./store.ts";

/** By default NATS syncs every two minutes, so a lone server can lose acknowledged writes in a power cut. */
export async function durabilityWarning({ connection, replicas }: Store): Promise<string | undefined> {
  if (replicas > 1) return undefined;
  const { syncsEveryWrite } = await natsDurability(connection);
  if (syncsEveryWrite === true) return undefined;
  const sync = syncsEveryWrite === false ? "does not sync every write" : "does not say whether it syncs every write";
  return `The store is not replicated, and the server ${sync}. Set sync_interval: always, or a power cut can lose accepted work.`;
}
