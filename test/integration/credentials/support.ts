import { randomUUID } from "node:crypto";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Kvm } from "@nats-io/kv";
import type { NatsConnection } from "@nats-io/transport-node";
import { afterAll, beforeAll, onTestFinished } from "vitest";
import { Credentials } from "../../../infra/credentials/credentials.ts";
import { silentLog } from "../../../infra/log.ts";
import { connectNats } from "../../../infra/nats/connect.ts";
import { startNats, type TestServer } from "../../support/servers.ts";

/** Starts NATS for one file. Each call of the result gives an empty store, which several workers may open. */
export function useStores() {
  let nats: TestServer;
  let connection: NatsConnection;
  beforeAll(async () => {
    nats = await startNats();
    connection = await connectNats(nats.url, silentLog);
  });
  afterAll(async () => {
    await connection.close();
    await nats.stop();
  });

  return async () => {
    const bucket = await new Kvm(connection).create(randomUUID());
    const home = await mkdtemp(join(tmpdir(), "stint-credentials-"));
    onTestFinished(() => rm(home, { recursive: true }));
    return { bucket, home, open: (env: NodeJS.ProcessEnv = {}) => Credentials.open({ bucket, home, env }) };
  };
}
