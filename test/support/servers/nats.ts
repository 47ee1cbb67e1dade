import { existsSync } from "node:fs";
import { join } from "node:path";
import { cacheFolder } from "../../../infra/home.ts";
import { fetchNatsServer, findNatsServer } from "../../../infra/local/nats-binary.ts";
import { unpackDebianPackage } from "../../../infra/local/nats-from-debian.ts";
import { natsCommand, natsConfig, natsUrl } from "../../../infra/local/nats-server.ts";
import { findFreePort } from "../../../infra/local/ports.ts";
import { silentLog } from "../../../infra/log.ts";
import { startNatsContainer, usesContainers } from "./containers.ts";
import { startTestServer, temporaryFolder, type TestServer } from "./test-server.ts";

type NatsOptions = {
  /** Writes fail once the store holds this much. */
  maxStoreBytes?: number;
  /** Replaces Stint's own configuration, in a local process. The URL then carries no credentials. */
  config?: object;
};

let program: Promise<string> | undefined;

/** A private NATS server, set up as Stint sets up its own. */
export async function startNats({ maxStoreBytes, config }: NatsOptions = {}): Promise<TestServer> {
  const port = await findFreePort();
  if (config) return startProcess(`nats://127.0.0.1:${port}`, { listen: `127.0.0.1:${port}`, ...config });

  const access = { port, passwords: { stint: "test-stint", outside: "test-outside", copier: "test-copier" } };
  const start = usesContainers ? startNatsContainer : startProcess;
  return start(natsUrl(access, "stint"), natsConfig(access, maxStoreBytes ?? 2 ** 40));
}

async function startProcess(url: string, config: object): Promise<TestServer> {
  const binary = await (program ??= findNatsServer(silentLog));
  return startTestServer(url, natsCommand(binary, temporaryFolder("nats"), config));
}

/** The path of a Debian suite's nats-server, for `STINT_NATS_SERVER`: `trixie` has 2.10, and `forky` 2.15. */
export async function debianNatsServer(suite: string): Promise<string> {
  const path = join(cacheFolder, `nats-server-${suite}`);
  return existsSync(path) ? path : fetchNatsServer((folder) => unpackDebianPackage(suite, folder), path);
}
