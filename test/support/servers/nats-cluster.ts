import { setTimeout as sleep } from "node:timers/promises";
import { jetstreamManager, type JetStreamManager } from "@nats-io/jetstream";
import { findFreePort } from "../../../infra/local/ports.ts";
import { silentLog } from "../../../infra/log.ts";
import { connectNats } from "../../../infra/nats/connect.ts";
import { startNats } from "./nats.ts";
import type { TestServer } from "./test-server.ts";

export type NatsCluster = {
  /** All three nodes, separated by commas. */
  url: string;
  nodes: TestServer[];
  /** The node that leads a stream, once one does. */
  leaderOf(stream: string): Promise<TestServer>;
  stop(): Promise<void>;
};

/** Three local NATS processes that sync every write. It returns once they can place a stream with three replicas. */
export async function startNatsCluster(triesLeft = 4): Promise<NatsCluster> {
  const routes: string[] = [];
  while (routes.length < 3) routes.push(`127.0.0.1:${await findFreePort()}`);

  const nodes: TestServer[] = [];
  const stop = async () => {
    for (const node of nodes) await node.stop();
  };
  const url = () => nodes.map((node) => node.url).join(",");
  try {
    for (const [index, listen] of routes.entries()) {
      const cluster = { name: "stint", listen, routes: routes.map((route) => `nats://${route}`) };
      const jetstream = { store_dir: "nats", sync_interval: "always" };
      nodes.push(await startNats({ config: { server_name: `node-${index}`, jetstream, cluster } }));
    }
    await untilAnswered(url(), (manager) => manager.streams.add({ name: "READY", num_replicas: 3 }), 10_000);
  } catch (error) {
    await stop();
    // A few times in a hundred, NATS 2.10 forms JetStream's group from two nodes, and does not let the third in.
    if (triesLeft > 1) return startNatsCluster(triesLeft - 1);
    throw error;
  }

  const leaderOf = (stream: string) =>
    untilAnswered(url(), async (manager) => {
      const { cluster } = await manager.streams.info(stream);
      const leader = nodes.find((_, index) => cluster?.leader === `node-${index}`);
      if (!leader) throw new Error(`${stream} has no leader.`);
      return leader;
    });
  return { url: url(), nodes, leaderOf, stop };
}

/** During an election a cluster refuses requests, or leaves them unanswered. */
async function untilAnswered<T>(url: string, ask: (manager: JetStreamManager) => Promise<T>, withinMs = 30_000) {
  const deadline = Date.now() + withinMs;
  const connection = await connectNats(url, silentLog);
  try {
    const manager = await jetstreamManager(connection, { checkAPI: false, timeout: 1000 });
    for (;;) {
      try {
        return await ask(manager);
      } catch (error) {
        if (Date.now() > deadline) throw error;
        await sleep(100);
      }
    }
  } finally {
    await connection.close();
  }
}
