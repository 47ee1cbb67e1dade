export { startNatsCluster } from "./servers/nats-cluster.ts";
export { startNats } from "./servers/nats.ts";
export { startPostgresCluster } from "./servers/postgres-cluster.ts";
export { seedPglite, startPglite, startPostgres, type TestDatabase } from "./servers/postgres.ts";
export type { TestServer } from "./servers/test-server.ts";
