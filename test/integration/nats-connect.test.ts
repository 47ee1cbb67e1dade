import { createServer } from "node:net";
import { jetstream, jetstreamManager } from "@nats-io/jetstream";
import type { NatsConnection } from "@nats-io/transport-node";
import { expect, onTestFinished, test, vi } from "vitest";
import { findFreePort } from "../../infra/local/ports.ts";
import { silentLog } from "../../infra/log.ts";
import { connectNats, natsDurability } from "../../infra/nats/connect.ts";
import { openStore } from "../../infra/nats/store.ts";
import { onLoopback } from "../support/loopback.ts";
import { startNats, startNatsCluster } from "../support/servers.ts";

const withStore = { jetstream: { store_dir: "nats" } };

async function serve(options?: Parameters<typeof startNats>[0]) {
  const server = await startNats(options);
  onTestFinished(() => server.stop());
  return server;
}

async function connect(url: string) {
  const connection = await connectNats(url, silentLog);
  onTestFinished(() => connection.close());
  return connection;
}

const withCredentials = (url: string, credentials: string) => url.replace("//", `//${credentials}@`);

async function nextStatus(connection: NatsConnection, type: string) {
  for await (const status of connection.status()) if (status.type === type) return;
}

test.each([
  { authorization: { user: "me@acme", password: "p@ss,w/rd:%" }, credentials: "me%40acme:p%40ss%2Cw%2Frd%3A%25" },
  { authorization: { token: "t/ken" }, credentials: "t%2Fken" },
])("signs in with $credentials", async ({ authorization, credentials }) => {
  const { url } = await serve({ config: { ...withStore, authorization } });
  const connection = await connect(withCredentials(url, credentials));
  expect(connection.info?.auth_required).toBe(true);

  await expect(connect(withCredentials(url, "me:hunter2"))).rejects.toMatchObject({
    code: "nats_credentials_refused",
    message: expect.not.stringContaining("hunter2"),
  });
});

test("takes any server of a list, with the credentials that one entry gives", async () => {
  const { host, username, password } = new URL((await serve()).url);
  const connection = await connect(`nats://${username}:${password}@127.0.0.1:${await findFreePort()}, ${host}`);
  expect(connection.getServer()).toBe(host);
});

test.each(["", "http://127.0.0.1", "nats://me:12/hunter2@127.0.0.1", "nats://me:hunter2%@127.0.0.1"])(
  "refuses the address '%s' without repeating it",
  async (url) => {
    const message = expect.not.stringContaining("hunter2");
    await expect(connect(url)).rejects.toMatchObject({ code: "nats_url_invalid", message });
  },
);

test("names an unreachable server, and not its password", async () => {
  const host = `127.0.0.1:${await findFreePort()}`;
  await expect(connect(`nats://me:hunter2@${host}`)).rejects.toThrow(
    `Cannot reach NATS at ${host} (connection refused). Start it, or correct STINT_NATS_URL.`,
  );
});

test("a tls:// address never falls back to plain text", async () => {
  const { url } = await serve();
  await expect(connect(url.replace("nats:", "tls:"))).rejects.toThrow("server does not support 'tls'");
});

test.each([
  { lacking: "the server", config: {} },
  { lacking: "the account", config: { ...withStore, accounts: { A: { users: [{ user: "a" }] } }, no_auth_user: "a" } },
])("refuses JetStream missing from $lacking", async ({ config }) => {
  await expect(connect((await serve({ config })).url)).rejects.toMatchObject({ code: "nats_without_jetstream" });
});

test("refuses a server that could not take a large commit", async () => {
  const { url } = await serve({ config: { ...withStore, max_payload: 65_536 } });
  await expect(connect(url)).rejects.toMatchObject({ code: "nats_payload_too_small" });
});

test.each(["2.9.25", "2.10.9", "2.10.22"])("refuses version %s", async (version) => {
  const greeter = createServer((socket) => {
    socket.write(`INFO ${JSON.stringify({ version, proto: 1, max_payload: 1024, jetstream: true })}\r\n`);
    socket.on("data", (data) => data.includes("PING") && socket.write("PONG\r\n")).on("error", () => {});
  });
  const { port } = await onLoopback(greeter);

  await expect(connect(`127.0.0.1:${port}`)).rejects.toThrow(`is version ${version}, and Stint needs 2.10.23 or later`);
});

test("reconnects after a crash, and finds what was acknowledged", async () => {
  const server = await serve();
  const connection = await connect(server.url);
  const { streams } = await jetstreamManager(connection);
  await streams.add({ name: "NOTES", subjects: ["notes"] });
  await jetstream(connection).publish("notes", "kept");

  const back = nextStatus(connection, "reconnect");
  await server.kill();
  await server.restart();
  await back;

  expect((await streams.getMessage("NOTES", { seq: 1 }))?.string()).toBe("kept");
});

test("leaves a frozen server, and returns when it thaws", async () => {
  const server = await serve({ config: withStore });
  const connection = await connect(server.url);

  process.kill(server.pid, "SIGSTOP");
  await nextStatus(connection, "disconnect");
  process.kill(server.pid, "SIGCONT");
  await nextStatus(connection, "reconnect");

  await expect(connection.flush()).resolves.toBeUndefined();
});

test("reports durability as far as the server tells it", async () => {
  const report = "$SYS.REQ.SERVER.*.VARZ";
  const accounts = {
    SYS: { exports: [{ service: report }] },
    A: { jetstream: "enabled", users: [{ user: "a" }], imports: [{ service: { account: "SYS", subject: report } }] },
  };
  const durabilityWith = async (config?: object) => natsDurability(await connect((await serve({ config })).url));

  expect(await durabilityWith()).toEqual({ syncsEveryWrite: true, clustered: false });
  expect(await durabilityWith(withStore)).toEqual({ syncsEveryWrite: "unknown", clustered: false });
  expect(await durabilityWith({ ...withStore, accounts, system_account: "SYS", no_auth_user: "a" })).toEqual({
    syncsEveryWrite: false,
    clustered: false,
  });
});

test("goes on in a cluster when a stream's leader dies", async () => {
  const cluster = await startNatsCluster();
  onTestFinished(() => cluster.stop());
  const connection = await connect(cluster.url);
  expect(await natsDurability(connection)).toMatchObject({ clustered: true });
  await (await jetstreamManager(connection)).streams.add({ name: "NOTES", subjects: ["notes"], num_replicas: 3 });

  const leader = await cluster.leaderOf("NOTES");
  await leader.kill();

  expect(await cluster.leaderOf("NOTES")).not.toBe(leader);
  await vi.waitFor(() => jetstream(connection).publish("notes", "", { timeout: 1000 }), { timeout: 20_000 });
});

test("a cluster with too few nodes for the replicas is refused with the remedy", async () => {
  const cluster = await startNatsCluster();
  onTestFinished(() => cluster.stop());

  await expect(openStore(await connect(cluster.url), silentLog, { replicas: 5 })).rejects.toMatchObject({
    code: "too_few_nodes",
    message: expect.stringMatching(/cannot place 5 replicas.*STINT_NATS_REPLICAS/),
  });
});
