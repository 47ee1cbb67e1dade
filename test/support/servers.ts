export { startNats } from "./servers/nats.ts";
export { startPglite, startPostgres, type TestDatabase } from "./servers/postgres.ts";
export type { TestServer } from "./servers/test-server.ts";
