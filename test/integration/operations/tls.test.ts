import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { nkeys } from "@nats-io/transport-node";
import { execa } from "execa";
import { sql } from "kysely";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { silentLog } from "../../../infra/log.ts";
import { connectNats } from "../../../infra/nats/connect.ts";
import { connectPostgres } from "../../../infra/postgres/connect.ts";
import { startNats, startPostgresCluster, type TestServer } from "../../support/servers.ts";
import { removeFolder, temporaryFolder } from "../../support/servers/test-server.ts";
import { TestStint } from "../../support/stint.ts";

const folder = temporaryFolder("tls");
const file = (name: string) => join(folder, name);
afterAll(() => removeFolder(folder));

async function certify(name: string, altName?: string) {
  const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", `${name}.key`];
  const signing = altName ? ["-CA", "ca.crt", "-CAkey", "ca.key", "-addext", `subjectAltName=${altName}`] : [];
  await execa({ cwd: folder })`openssl req -x509 -days 1 -subj /CN=${name} -out ${name}.crt ${key} ${signing}`;
}

beforeAll(async () => {
  await Promise.all([certify("ca"), certify("stranger")]);
  await Promise.all([
    certify("server", "IP:127.0.0.1"),
    certify("named", "DNS:localhost"),
    certify("client", "DNS:client"),
  ]);
});

const trust = { STINT_NATS_CA: file("ca.crt") };
const identity = { STINT_NATS_CERT: file("client.crt"), STINT_NATS_KEY: file("client.key") };
const tlsAs = (name: string) => ({ cert_file: file(`${name}.crt`), key_file: file(`${name}.key`), timeout: 10 });

async function serveNats(config: object) {
  const server = await startNats({ config: { jetstream: { store_dir: "nats" }, ...config } });
  onTestFinished(() => server.stop());
  return server;
}

async function connect(url: string, env: NodeJS.ProcessEnv) {
  const connection = await connectNats(url, silentLog, env);
  onTestFinished(() => connection.close());
  return connection;
}

type KeyPair = ReturnType<typeof nkeys.createUser>;

function jwt(subject: KeyPair, issuer: KeyPair, nats: object) {
  const encode = (part: object) => Buffer.from(JSON.stringify(part)).toString("base64url");
  const claims = { iat: 1, iss: issuer.getPublicKey(), sub: subject.getPublicKey(), nats: { ...nats, version: 2 } };
  const jti = createHash("sha256").update(JSON.stringify(claims)).digest("hex");
  const signed = `${encode({ typ: "JWT", alg: "ed25519-nkey" })}.${encode({ jti, ...claims })}`;
  return `${signed}.${Buffer.from(issuer.sign(Buffer.from(signed))).toString("base64url")}`;
}

/** A server's configuration in operator mode, and a way to write its users' credentials files. */
function operatorMode() {
  const [operator, system, account] = [nkeys.createOperator(), nkeys.createAccount(), nkeys.createAccount()];
  const unlimited = { subs: -1, data: -1, payload: -1 };
  const limits = { ...unlimited, conn: -1, wildcards: true, disk_storage: -1, streams: -1, consumer: -1 };
  const config = {
    operator: jwt(operator, operator, { type: "operator" }),
    system_account: system.getPublicKey(),
    resolver: "MEMORY",
    resolver_preload: {
      [system.getPublicKey()]: jwt(system, operator, { type: "account" }),
      [account.getPublicKey()]: jwt(account, operator, { type: "account", limits }),
    },
  };
  function writeCreds(name: string, issuer = account) {
    const user = nkeys.createUser();
    const block = (title: string, text: string) => `-----BEGIN ${title}-----\n${text}\n------END ${title}------\n\n`;
    const token = jwt(user, issuer, { type: "user", ...unlimited });
    writeFileSync(
      file(name),
      block("NATS USER JWT", token) + block("USER NKEY SEED", Buffer.from(user.getSeed()).toString()),
    );
    return { env: { STINT_NATS_CREDS: file(name) }, user: user.getPublicKey() };
  }
  return { config, writeCreds };
}

describe("NATS", () => {
  test("a run completes on a server that demands a credentials file and a client certificate", async () => {
    const { config, writeCreds } = operatorMode();
    const { url } = await serveNats({ ...config, tls: { ...tlsAs("server"), ca_file: file("ca.crt"), verify: true } });
    const env = { STINT_NATS_URL: url, ...trust, ...identity, ...writeCreds("good.creds").env };
    const stint = await new TestStint().open({ env });
    onTestFinished(() => stint.close());
    expect((await stint.run(["Done."])).report).toMatchObject({ status: "completed" });

    const foreign = writeCreds("foreign.creds", nkeys.createAccount()).env;
    await expect(connect(url, { ...env, ...foreign })).rejects.toMatchObject({ code: "nats_credentials_refused" });
    await expect(connect(url, { ...env, STINT_NATS_CERT: "", STINT_NATS_KEY: "" })).rejects.toThrow("STINT_NATS_CERT");
    for (const STINT_NATS_CA of ["", file("stranger.crt")])
      await expect(connect(url, { ...env, STINT_NATS_CA })).rejects.toMatchObject({ code: "nats_tls_failed" });
  });

  test("the certificate must be for the address that was given", async () => {
    const { url } = await serveNats({ tls: tlsAs("named") });
    await expect(connect(url, trust)).rejects.toThrow("does not match certificate's altnames");
    expect((await connect(url.replace("127.0.0.1", "localhost"), trust)).info?.tls_required).toBe(true);
  });

  test("naming an authority rules plain text out", async () => {
    await expect(connect((await serveNats({})).url, trust)).rejects.toMatchObject({ code: "nats_tls_failed" });
  });

  test("a reconnection takes renewed credentials, and outlasts a file that is half written", async () => {
    const { config, writeCreds } = operatorMode();
    const connection = await connect((await serveNats(config)).url, writeCreds("renewed.creds").env);
    const userAfterReconnecting = async () => {
      await connection.reconnect();
      for await (const { type } of connection.status()) if (type === "reconnect") break;
      return (await connection.request("$SYS.REQ.USER.INFO")).json<any>().data.user;
    };
    const { user } = writeCreds("renewed.creds");
    expect(await userAfterReconnecting()).toBe(user);
    writeFileSync(file("renewed.creds"), "-----BEGIN");
    expect(await userAfterReconnecting()).toBe(user);
  });

  test.each([
    [{ STINT_NATS_CREDS: file("missing") }, "Cannot read the file that STINT_NATS_CREDS names"],
    [{ STINT_NATS_CA: file("missing") }, "Cannot read the file that STINT_NATS_CA names"],
    [{ STINT_NATS_CREDS: file("ca.crt") }, "is not a NATS credentials file"],
    [{ STINT_NATS_CERT: file("client.crt") }, "takes both STINT_NATS_CERT and STINT_NATS_KEY"],
  ])("%j is refused before anything is dialled", async (env, message) => {
    await expect(connect("nats://127.0.0.1:0", env)).rejects.toThrow(message);
  });
});

test("a certificate file that Postgres's URL names must exist", () => {
  const url = `postgres://127.0.0.1:0/stint?sslrootcert=${file("missing")}`;
  expect(() => connectPostgres(url, silentLog)).toThrow("sslrootcert in STINT_DATABASE_URL");
});

describe.runIf(process.env.STINT_TEST_POSTGRES === "installed")("Postgres", () => {
  let server: TestServer;
  beforeAll(async () => {
    server = await startPostgresCluster({
      ...Object.fromEntries(
        ["server.crt", "server.key", "ca.crt"].map((name) => [name, readFileSync(file(name), "utf8")]),
      ),
      "postgresql.auto.conf": "ssl = on\nssl_ca_file = 'ca.crt'\n",
      "pg_hba.conf": "hostssl all all 127.0.0.1/32 scram-sha-256 clientcert=verify-ca\n",
    });
    return () => server.stop();
  });

  const client = { sslcert: file("client.crt"), sslkey: file("client.key") };
  const verified = { sslmode: "verify-full", sslrootcert: file("ca.crt") };
  function ownSession(options: Record<string, string>, host = "127.0.0.1") {
    const db = connectPostgres(
      `${server.url.replace("127.0.0.1", host)}?${new URLSearchParams(options).toString()}`,
      silentLog,
    );
    onTestFinished(() => db.destroy());
    return sql`select ssl, client_dn from pg_stat_ssl where pid = pg_backend_pid()`.execute(db);
  }

  test("both sides verify each other", async () => {
    expect((await ownSession({ ...verified, ...client })).rows).toEqual([{ ssl: true, client_dn: "/CN=client" }]);
  });

  test.each([
    ["plain text", {}, undefined],
    ["no client certificate", verified, undefined],
    ["another authority", { ...verified, ...client, sslrootcert: file("stranger.crt") }, undefined],
    ["another name", { ...verified, ...client }, "localhost"],
  ])("%s is a refusal, not an outage to wait out", async (_case, options, host) => {
    await expect(ownSession(options, host)).rejects.toMatchObject({ code: "postgres_refused" });
  });
});
