import { findNatsServer } from "../../../infra/local/nats-binary.ts";
import { silentLog } from "../../../infra/log.ts";
import { startPostgresContainer, usesContainers } from "./containers.ts";
import { debianNatsServer } from "./nats.ts";
import { startPostgresCluster } from "./postgres-cluster.ts";
import { pgliteTemplate } from "./postgres.ts";

/**
 * Gets the servers ready before any test runs.
 * - `STINT_TEST_NATS_SUITE=forky` tests on that Debian suite's nats-server.
 * - `STINT_TEST_POSTGRES=installed` tests on a private cluster of the Postgres that this host has.
 * - `STINT_TEST_DATABASE_URL` tests on that server.
 * - `STINT_TEST_CONTAINERS=1` tests on NATS and Postgres in Docker.
 */
export default async function setup() {
  const { env } = process;
  // A test that starts Stint with a clean environment passes this on, or it would fetch the program again.
  env.STINT_NATS_SERVER = await (env.STINT_TEST_NATS_SUITE
    ? debianNatsServer(env.STINT_TEST_NATS_SUITE)
    : findNatsServer(silentLog));
  // On a new machine, every test file that starts first would otherwise make its own, all at once.
  await pgliteTemplate();

  if (!usesContainers && env.STINT_TEST_POSTGRES !== "installed") return undefined;
  const postgres = await (usesContainers ? startPostgresContainer() : startPostgresCluster());
  env.STINT_TEST_DATABASE_URL = postgres.url;
  return () => postgres.stop();
}
