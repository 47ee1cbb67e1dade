import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, rmSync, statfsSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { jetstream, jetstreamManager } from "@nats-io/jetstream";
import { execa } from "execa";
import { sql } from "kysely";
import { expect, onTestFinished, test, vi } from "vitest";
import type { Home } from "../../infra/home.ts";
import { openLocalServers, stopLocalServers } from "../../infra/local/servers.ts";
import { silentLog } from "../../infra/log.ts";
import { connectNats, natsDurability } from "../../infra/nats/connect.ts";
import { connectPostgres } from "../../infra/postgres/connect.ts";
import { seedPglite } from "../support/servers.ts";
import { built, runProgram } from "../support/servers/built-program.ts";
import { localProcesses, processes, temporaryHome } from "../support/servers/local-home.ts";

const onlyNats = { nats: true, postgres: false };
const both = { nats: true, postgres: true };

const eventually = <T>(check: () => T | Promise<T>) => vi.waitFor(check, { timeout: 50_000, interval: 50 });
const isAlive = (pid: number | undefined) => processes().some((process) => process.pid === pid);
const natsServersOn = (home: Home) =>
  processes().filter(({ command }) => command.includes(`${home.servers}/nats.conf`));

async function open(home: Home, needs = onlyNats) {
  const servers = await openLocalServers({ home, needs, log: silentLog });
  onTestFinished(() => servers.close());
  return servers;
}

/** A Stint process in a group of its own, as a shell starts one. On Ctrl-C it drains, then leaves. */
async function openInAnotherProcess(home: Home) {
  const program = `
    import { openHome } from ${built("infra/home")};
    import { openLocalServers } from ${built("infra/local/servers")};
    import { silentLog as log } from ${built("infra/log")};
    import { connectNats } from ${built("infra/nats/connect")};
    const servers = await openLocalServers({ home: openHome(process.argv[1]), needs: { nats: true }, log });
    const nats = await connectNats(servers.natsUrl, log);
    const serverId = nats.info.server_id;
    process.on("SIGINT", async () => {
      await new Promise((resolve) => setTimeout(resolve, 200));
      console.log(nats.info?.server_id === serverId ? "same server" : "another server");
      await nats.drain();
      await servers.close();
    });
    console.log(JSON.stringify(servers));`;
  const child = runProgram(program, home.root, { detached: true, reject: false });
  onTestFinished(async () => {
    child.kill("SIGKILL");
    await child;
  });
  const [line] = await once(child.stdout, "data");
  return { child, ...(JSON.parse(String(line)) as { natsUrl: string; owned: boolean }) };
}

/** A stream whose sequence numbers show that its store is one and the same. */
async function notesAt(url: string | undefined) {
  const connection = await connectNats(url!, silentLog);
  onTestFinished(() => connection.close());
  await (await jetstreamManager(connection)).streams.add({ name: "NOTES", subjects: ["notes"] });
  const publish = (msgID: string) => jetstream(connection).publish("notes", "", { msgID, timeout: 500 });
  return { connection, add: async (id: string) => (await eventually(() => publish(id))).seq };
}

function databaseAt(url: string | undefined) {
  const db = connectPostgres(url!, silentLog);
  onTestFinished(() => db.destroy());
  return (text: string) => eventually(async () => (await sql.raw(text).execute(db)).rows);
}

test("starts a NATS that syncs, may fill the disk, listens on loopback and keeps its passwords private", async () => {
  const home = temporaryHome();
  const servers = await open(home);
  const { connection } = await notesAt(servers.natsUrl);
  const { password, host } = new URL(servers.natsUrl!);

  expect(servers).toMatchObject({ owned: true, databaseUrl: undefined });
  expect(await natsDurability(connection)).toMatchObject({ syncsEveryWrite: true });
  const report = await connection.request(`$SYS.REQ.SERVER.${connection.info?.server_id}.VARZ`);
  const { blocks, bsize } = statfsSync(home.root);
  expect(report.json()).toMatchObject({ data: { jetstream: { config: { max_storage: blocks * bsize } } } });
  expect(connection.info?.host).toBe("127.0.0.1");
  await expect(connectNats(host, silentLog)).rejects.toMatchObject({ code: "nats_credentials_refused" });
  expect(processes().filter(({ command }) => command.includes(password))).toEqual([]);
  const mode = (path: string) => (statSync(join(home.root, path)).mode & 0o777).toString(8);
  expect([".", "servers/nats.conf", "servers/nats-access.json"].map(mode)).toEqual(["700", "600", "600"]);
});

test("starts nothing when nothing is needed", async () => {
  const home = temporaryHome();
  expect(await open(home, { nats: false, postgres: false })).toMatchObject({ owned: false });
  expect(await stopLocalServers(home)).toBe(false);
});

test("the last to leave stops the servers, and the next start has the same address and data", async () => {
  const home = temporaryHome();
  const [first, second] = [await open(home), await open(home)];
  const notes = await notesAt(second.natsUrl);
  const running = localProcesses(home);
  expect(second).toMatchObject({ owned: false, natsUrl: first.natsUrl });

  await first.close();
  expect(await notes.add("a")).toBe(1);
  expect(localProcesses(home)).toEqual(running);

  await second.close();
  expect(isAlive(running.nats)).toBe(false);

  expect((await open(home)).natsUrl).toBe(first.natsUrl);
  expect(await notes.add("b")).toBe(2);
});

test("gives way when another program has taken the port", async () => {
  const home = temporaryHome();
  const before = await open(home);
  await before.close();
  const squatter = createServer().listen(Number(new URL(before.natsUrl!).port), "127.0.0.1");
  onTestFinished(() => void squatter.close());

  const after = await open(home);
  expect(after.natsUrl).not.toBe(before.natsUrl);
  expect(await (await notesAt(after.natsUrl)).add("a")).toBe(1);
});

test("racing starters get one set of servers", async () => {
  const home = temporaryHome();
  // Within one process every starter finds the lock free, so each starts a keeper.
  const starters = await Promise.all([1, 2, 3, 4, 5].map(() => open(home)));

  expect(starters.filter(({ owned }) => owned)).toHaveLength(1);
  expect(new Set(starters.map(({ natsUrl }) => natsUrl)).size).toBe(1);
  expect(natsServersOn(home)).toHaveLength(1);
});

test("the servers outlast a Ctrl-C until the process has drained", async () => {
  const home = temporaryHome();
  const { child } = await openInAnotherProcess(home);

  process.kill(-child.pid!, "SIGINT");

  expect(await child).toMatchObject({ exitCode: 0, stdout: expect.stringContaining("same server") });
  expect(natsServersOn(home)).toEqual([]);
});

test("after the only process is killed, the next adopts its servers", async () => {
  const home = temporaryHome();
  const { child, natsUrl } = await openInAnotherProcess(home);
  const running = localProcesses(home);
  process.kill(-child.pid!, "SIGKILL");
  await child;

  expect(await open(home)).toMatchObject({ natsUrl, owned: true });
  expect(localProcesses(home)).toEqual(running);
});

test("after the keeper is killed too, the next start replaces even a frozen orphan", async () => {
  const home = temporaryHome();
  const { child, natsUrl } = await openInAnotherProcess(home);
  const notes = await notesAt(natsUrl);
  await notes.add("a");
  const { keeper, nats } = localProcesses(home);
  child.kill("SIGKILL");
  await child;
  process.kill(keeper!, "SIGKILL");
  await eventually(() => expect(isAlive(keeper)).toBe(false));
  process.kill(nats!, "SIGSTOP");

  expect(await open(home)).toMatchObject({ natsUrl });
  expect(isAlive(nats)).toBe(false);
  expect(await notes.add("b")).toBe(2);
});

test("leaves alone a process that has since got a dead keeper's id", async () => {
  const home = temporaryHome();
  const stranger = spawn("sleep", ["60"], { detached: true, stdio: "ignore" });
  onTestFinished(() => void stranger.kill());
  mkdirSync(join(home.servers, "lock"));
  await execa("mkfifo", [`${stranger.pid}-old.keeper`, `${stranger.pid}-old.servers`], {
    cwd: join(home.servers, "lock"),
  });

  expect(await open(home)).toMatchObject({ owned: true });
  expect(isAlive(stranger.pid)).toBe(true);
});

test("whatever dies is restarted, when only a joined process is left, in a home with a long and odd path", async () => {
  const home = temporaryHome(`it's 100% "löng" $HOME ${"x".repeat(120)}`);
  await seedPglite(home.servers);
  const owner = await open(home, both);
  const joined = await open(home, both);
  await owner.close();
  const notes = await notesAt(joined.natsUrl);
  const query = databaseAt(joined.databaseUrl);
  await query("create table kept as select 1 as one");

  for (const [index, victim] of (["nats", "pglite", "keeper"] as const).entries()) {
    const before = localProcesses(home);
    process.kill(before[victim]!, "SIGKILL");
    const replaced = victim === "keeper" ? [before.nats, before.pglite] : [before[victim]];
    await eventually(() => expect(replaced.filter(isAlive)).toEqual([]));

    expect(await notes.add(victim)).toBe(index + 1);
    expect(await query("select * from kept")).toEqual([{ one: 1 }]);
    expect(natsServersOn(home)).toHaveLength(1);
  }

  await joined.close();
  expect(existsSync(new URL(joined.databaseUrl!).searchParams.get("host")!)).toBe(false);
});

test("a database that no longer opens is made anew, while NATS already serves", async () => {
  const home = temporaryHome();
  await seedPglite(home.servers);
  writeFileSync(join(home.servers, "pglite/global/pg_control"), "damaged");
  mkdirSync(join(home.servers, "pglite.new/base"), { recursive: true });

  const { databaseUrl } = await open(home, both);
  expect(readFileSync(join(home.servers, "servers.log"), "utf8")).not.toContain("PGlite is ready");
  expect(await databaseAt(databaseUrl)("select 1 as one")).toEqual([{ one: 1 }]);
});

test("a database that panics is restarted", async () => {
  const home = temporaryHome();
  await seedPglite(home.servers);
  const query = databaseAt((await open(home, { nats: false, postgres: true })).databaseUrl);
  await query("select 1");
  const { pglite } = localProcesses(home);

  // A checkpoint that cannot write this file panics, as a write to the log does on a full disk.
  const obstacle = join(home.servers, "pglite/pg_logical/replorigin_checkpoint.tmp");
  mkdirSync(obstacle);
  const checkpoint = query("checkpoint");
  await eventually(() => expect(isAlive(pglite)).toBe(false));
  rmSync(obstacle, { recursive: true, force: true });

  expect(await checkpoint).toEqual([]);
});

test("servers that were told to stop stay down, until the next start brings their users back", async () => {
  const home = temporaryHome();
  const user = await open(home);
  const { keeper } = localProcesses(home);

  expect(await stopLocalServers(home)).toBe(true);
  expect(natsServersOn(home)).toEqual([]);
  await eventually(() => expect(isAlive(keeper)).toBe(false));
  expect(await stopLocalServers(home)).toBe(false);

  await open(home);
  expect(await (await notesAt(user.natsUrl)).add("a")).toBe(1);
});

test("stopping also ends orphans", async () => {
  const home = temporaryHome();
  const { child } = await openInAnotherProcess(home);
  child.kill("SIGKILL");
  await child;
  process.kill(localProcesses(home).keeper!, "SIGKILL");

  expect(await stopLocalServers(home)).toBe(true);
  expect(natsServersOn(home)).toEqual([]);
});

test("a NATS that cannot start gives its reason, and leaves nothing running", async () => {
  const home = temporaryHome();
  writeFileSync(join(home.servers, "nats"), "a file in the store's place");

  await expect(open(home)).rejects.toThrow(/^Cannot start the local servers \(.*JetStream.*\)\. See .*servers\.log\.$/);
  expect(await stopLocalServers(home)).toBe(false);
});
