import { jetstreamManager } from "@nats-io/jetstream";
import {
  AuthorizationError,
  connect,
  type NatsConnection,
  type NodeConnectionOptions,
  TimeoutError,
} from "@nats-io/transport-node";
import { z } from "zod";
import { messageOf, StintError } from "../../schemas/errors.ts";
import type { Log } from "../log.ts";
import { securityFor } from "./security.ts";
import { isSupportedNats, OLDEST_NATS } from "./version.ts";

/** With less, a run would fail only at its first large commit. */
const MIN_PAYLOAD_BYTES = 1_000_000;

const STAY_CONNECTED: NodeConnectionOptions = {
  name: "stint",
  timeout: 3000,
  maxReconnectAttempts: -1,
  reconnectTimeWait: 200,
  reconnectJitter: 100,
  reconnectJitterTLS: 100,
  ignoreAuthErrorAbort: true,
  // A frozen server keeps its sockets open. Unanswered pings give it away within four seconds.
  pingInterval: 1000,
  maxPingOut: 3,
  // Otherwise every request captures a stack trace in case it fails.
  noAsyncTraces: true,
};

/**
 * Connects to `nats://[user:password@ | token@]host[:port]`, or to a cluster given as a comma-separated list.
 * `env` may name a credentials file and the files for TLS.
 * The first attempt fails with a `StintError`; from then on the connection outlasts any outage.
 */
export async function connectNats(url: string, log: Log, env: NodeJS.ProcessEnv = {}): Promise<NatsConnection> {
  const { urls, ...target } = parseNatsUrl(url);
  const security = securityFor(urls, env);
  const where = target.servers.join(", ");
  const connection = await connect({ ...STAY_CONNECTED, ...target, ...security }).catch((cause: unknown) => {
    throw connectionFailure(where, cause, Boolean(security.tls));
  });
  try {
    await checkServer(connection, where);
  } catch (error) {
    await connection.close();
    throw error;
  }
  void logOutages(connection, log);
  return connection;
}

/** The client ignores credentials in a URL, so they are taken out here. The first ones given serve every server. */
function parseNatsUrl(list: string): NodeConnectionOptions & { servers: string[]; urls: URL[] } {
  try {
    const urls = list.split(",").map((entry) => parseServerUrl(entry.trim()));
    const { username = "", password = "" } = urls.find((url) => url.username) ?? {};
    const [user, pass] = [decodeURIComponent(username), decodeURIComponent(password)];
    return {
      servers: urls.map((url) => url.host),
      ...(pass ? { user, pass } : { token: user }),
      urls,
    };
  } catch {
    // Neither the text nor the parser's error is passed on: both may hold the password.
    throw new StintError(
      "invalid",
      "nats_url_invalid",
      "STINT_NATS_URL is not a NATS address. Write nats://user:password@host:4222, with commas between servers " +
        "and with special characters in the password percent-encoded.",
    );
  }
}

function parseServerUrl(text: string): URL {
  const url = new URL(text.includes("://") ? text : `nats://${text}`);
  const namesOnlyAServer = url.host !== "" && url.pathname.length <= 1 && !url.search && !url.hash;
  if (!["nats:", "tls:"].includes(url.protocol) || !namesOnlyAServer) throw new TypeError("not a NATS URL");
  return url;
}

function connectionFailure(where: string, cause: unknown, usesTls: boolean): StintError {
  if (cause instanceof AuthorizationError) {
    const message = `NATS at ${where} refused the credentials. Check the user and password, or the token, in STINT_NATS_URL, or the file in STINT_NATS_CREDS.`;
    return new StintError("invalid", "nats_credentials_refused", message, { cause });
  }
  // The client rejects with nothing at all when the other side hangs up without a greeting.
  const reason = messageOf(cause ?? "connection closed");
  // In TLS 1.3 a server turns a client certificate down after the handshake, which this client reports as a time-out.
  if (/certificate|tls|ssl/i.test(reason) || (usesTls && cause instanceof TimeoutError)) {
    const message = `No TLS connection to NATS at ${where} (${reason.trim()}). Check STINT_NATS_URL, STINT_NATS_CA, STINT_NATS_CERT and STINT_NATS_KEY.`;
    return new StintError("invalid", "nats_tls_failed", message, { cause });
  }
  const message = `Cannot reach NATS at ${where} (${reason}). Start it, or correct STINT_NATS_URL.`;
  return new StintError("unavailable", "nats_unreachable", message, { cause });
}

async function checkServer(connection: NatsConnection, where: string): Promise<void> {
  const version = connection.info?.version ?? "unknown";
  if (!isSupportedNats(version)) {
    throw new StintError(
      "invalid",
      "nats_too_old",
      `NATS at ${where} is version ${version}, and Stint needs ${OLDEST_NATS} or later. ` +
        "Upgrade it, or unset STINT_NATS_URL to use Stint's own server.",
    );
  }
  const maxPayload = connection.info?.max_payload ?? MIN_PAYLOAD_BYTES;
  if (maxPayload < MIN_PAYLOAD_BYTES) {
    const message = `NATS at ${where} takes messages of only ${maxPayload} bytes. Set its max_payload to 1MB or more.`;
    throw new StintError("invalid", "nats_payload_too_small", message);
  }
  if (await lacksJetStream(connection)) {
    throw new StintError(
      "invalid",
      "nats_without_jetstream",
      `NATS at ${where} has no JetStream for this user. Start it with --jetstream, and enable JetStream for the account.`,
    );
  }
}

/** Any failure but a plain "not enabled", such as a cluster between leaders, is an outage that callers wait out. */
async function lacksJetStream(connection: NatsConnection): Promise<boolean> {
  try {
    await jetstreamManager(connection, { timeout: 1000 });
    return false;
  } catch (error) {
    return error instanceof Error && error.name === "JetStreamNotEnabled";
  }
}

async function logOutages(connection: NatsConnection, log: Log): Promise<void> {
  for await (const status of connection.status()) {
    if (status.type === "disconnect") log.warn({ server: status.server }, "lost NATS, reconnecting");
    if (status.type === "reconnect") log.info({ server: status.server }, "NATS is back");
    if (status.type === "error") log.warn({ reason: status.error.message }, "NATS reported an error");
  }
}

export type NatsDurability = {
  /** Whether a write is on disk before it is acknowledged. */
  syncsEveryWrite: boolean | "unknown";
  clustered: boolean;
};

const ServerReport = z.object({
  data: z.object({ jetstream: z.object({ config: z.object({ sync_always: z.boolean().default(false) }) }) }),
});

/** A server tells its sync setting only to an account that imports `$SYS.REQ.SERVER.*.VARZ`, as Stint's own does. */
export async function natsDurability(connection: NatsConnection): Promise<NatsDurability> {
  const { server_id: serverId, cluster } = connection.info ?? {};
  const syncsEveryWrite = await connection
    .request(`$SYS.REQ.SERVER.${serverId}.VARZ`, "", { timeout: 2000 })
    .then((reply) => ServerReport.parse(reply.json()).data.jetstream.config.sync_always)
    .catch(() => "unknown" as const);
  return { syncsEveryWrite, clustered: cluster !== undefined };
}
