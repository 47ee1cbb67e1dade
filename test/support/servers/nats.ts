import { findNatsServer } from "../../../infra/local/nats-binary.ts";
import { natsCommand, natsConfig, natsUrl } from "../../../infra/local/nats-server.ts";
import { findFreePort } from "../../../infra/local/ports.ts";
import { silentLog } from "../../../infra/log.ts";
import { startTestServer, temporaryFolder, type TestServer } from "./test-server.ts";

type NatsOptions = {
  /** Writes fail once the store holds this much. */
  maxStoreBytes?: number;
  /** Replaces Stint's own configuration. The URL then carries no credentials. */
  config?: object;
};

let program: Promise<string> | undefined;

/** A private NATS server, set up as Stint sets up its own. */
export async function startNats(options: NatsOptions = {}): Promise<TestServer> {
  return startNatsOn(await findFreePort(), options);
}

export async function startNatsOn(port: number, { maxStoreBytes, config }: NatsOptions): Promise<TestServer> {
  const binary = await (program ??= findNatsServer(silentLog));
  const folder = temporaryFolder("nats");
  if (config) {
    const listen = `127.0.0.1:${port}`;
    return startTestServer(`nats://${listen}`, natsCommand(binary, folder, { listen, ...config }));
  }
  const access = { port, passwords: { stint: "test-stint", outside: "test-outside", copier: "test-copier" } };
  return startTestServer(
    natsUrl(access, "stint"),
    natsCommand(binary, folder, natsConfig(folder, access, maxStoreBytes)),
  );
}
