import { findNatsServer } from "../../../infra/local/nats-binary.ts";
import { silentLog } from "../../../infra/log.ts";

/** Fetches nats-server before any test runs. A test that starts Stint with a clean environment passes the variable on. */
export default async function setup() {
  process.env.STINT_NATS_SERVER = await findNatsServer(silentLog);
}
