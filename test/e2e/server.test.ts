import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { expect, onTestFinished, test } from "vitest";
import { openHome } from "../../infra/home.ts";
import { registerApi, registeredApis } from "../../infra/local/api-registry.ts";
import { TestCli } from "../support/cli.ts";
import { onLoopback } from "../support/loopback.ts";
import { startNats, startPostgres } from "../support/servers.ts";
import { localProcesses, processes } from "../support/servers/local-home.ts";
import { gate, scripted } from "../support/stint.ts";

const DEFAULT_PORT = 7846;

async function newCli(env?: Record<string, string>) {
  const cli = await new TestCli().open(env);
  onTestFinished(() => cli.close());
  return { cli, home: openHome(cli.env.STINT_HOME) };
}

/** A NATS of the user's own, and a database that is down, which spares the test its start. */
async function ownStores() {
  const nats = await startNats();
  onTestFinished(() => nats.stop());
  return { STINT_NATS_URL: nats.url, STINT_DATABASE_URL: "postgresql:///none?host=/nonexistent" };
}

async function serve(cli: TestCli, args: string[]) {
  const server = cli.stint(["serve", ...args]);
  onTestFinished(async () => {
    server.kill();
    await server;
  });
  await new Promise((resolve, reject) => {
    createInterface(server.stdout).on("line", (line) => JSON.parse(line).msg === "ready" && resolve(line));
    void server.then(({ stderr }) => reject(new Error(stderr)));
  });
  return { server };
}

async function heldModel() {
  const [asked, released] = [gate(), gate()];
  const { env } = await scripted(async () => {
    asked.open();
    await released.opened;
    return "Released.";
  });
  return { env, asked: asked.opened, release: released.open };
}

const living = (pids: (number | undefined)[]) => processes().filter(({ pid }) => pids.includes(pid));

test("racing commands start one background server, beside a taken port, and down ends all of it", async () => {
  const { cli, home } = await newCli();
  await cli.seed();
  // If this fails, something else has taken the port.
  const taken = await onLoopback(createServer(), DEFAULT_PORT).catch(() => undefined);

  const results = await Promise.all([1, 2, 3].map(() => cli.stint(["ls", "--json"])));

  expect(results).toMatchObject(Array(3).fill({ exitCode: 0, stdout: "[]" }));
  expect(results.filter(({ stderr }) => stderr.includes("in the background"))).toHaveLength(1);
  const apis = registeredApis(home);
  expect(apis).toHaveLength(1);
  expect(apis[0]!.url).not.toBe(taken?.url);

  const pids = [apis[0]!.pid, ...Object.values(localProcesses(home))];
  expect(living(pids)).toHaveLength(4);
  expect(await cli.stint(["down"])).toMatchObject({ exitCode: 0, stderr: "Stint is down." });
  expect(living(pids)).toEqual([]);
  expect(await cli.stint(["down"])).toMatchObject({ exitCode: 0, stderr: "No server was running." });
});

test("a background server keeps no caller's key, refuses other stores, and is replaced when it crashes", async () => {
  const { cli, home } = await newCli(await ownStores());
  const model = await heldModel();
  const run = cli.stint(["run", "--in-place", "Go."], { env: model.env });
  await model.asked;

  const [keyless, elsewhere] = await Promise.all([
    cli.stint(["run", "--in-place", "Go."]),
    cli.stint(["ls"], { env: { STINT_NATS_URL: `${cli.env.STINT_NATS_URL}/` } }),
  ]);
  expect(keyless).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("no model key") });
  expect(elsewhere).toMatchObject({ exitCode: 2, stderr: expect.stringMatching(/STINT_NATS_URL.*stint down/) });

  process.kill(registeredApis(home)[0]!.pid, "SIGKILL");
  model.release();

  expect(await run).toMatchObject({ exitCode: 0, stdout: "Released." });
  expect(readFileSync(join(home.root, "stint.log"), "utf8")).not.toContain(model.env.ANTHROPIC_API_KEY);
});

test("serve runs on your own NATS and Postgres, a worker joins, and STINT_URL reaches it", async () => {
  const postgres = await startPostgres();
  onTestFinished(() => postgres.stop());
  const { cli, home } = await newCli({ ...(await ownStores()), STINT_DATABASE_URL: postgres.url });
  const [front, worker] = await Promise.all([
    serve(cli, ["--except", "worker", "--port", "0"]),
    serve(cli, ["--only", "worker"]),
  ]);
  const { cli: remote, home: remoteHome } = await newCli(await cli.json(["env"]));
  const { env } = await scripted(["Hello."]);

  const report = await remote.json(["run", "--in-place", "Go."], { env });

  expect(report).toMatchObject({ answer: "Hello.", runs: [{ pid: worker.server.pid }] });
  expect(await remote.json(["ls"])).toMatchObject([{ runId: report.runId }]);
  expect(registeredApis(remoteHome)).toEqual([]);
  expect(processes().filter(({ command }) => command.includes(home.root) && /keeper/.test(command))).toEqual([]);

  front.server.kill("SIGTERM");
  expect((await front.server).exitCode).toBe(0);
});

test("a server with --idle-exit stays while a run works with no client, and then leaves", async () => {
  const { cli, home } = await newCli(await ownStores());
  const { env } = await scripted([{ text: "Slowly done.", chunkChars: 1, delayMs: 200 }]);
  const { server } = await serve(cli, ["--idle-exit", "2", "--port", "0", "--drain", "0"]);
  // Any request counts as a client, so these keep the server there until the run has been asked for.
  const { url } = registeredApis(home)[0]!;
  const knocking = setInterval(() => void fetch(url).catch(() => {}), 100);
  await cli
    .stint(["run", "--in-place", "--detach", "Go.", "--id", "slow"], { env })
    .finally(() => clearInterval(knocking));

  expect((await server).exitCode).toBe(0);
  expect(registeredApis(home)).toEqual([]);
  expect(await cli.json(["show", "slow"])).toMatchObject({ status: "completed", runs: [{ pid: server.pid }] });
});

test("a port that was asked for does not give way", async () => {
  const { cli } = await newCli(await ownStores());
  const { port } = await onLoopback(createServer());

  expect(await cli.stint(["serve", "--only", "api", "--port", String(port)])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringMatching(/^stint: Cannot listen on .* Choose another --host or --port\.$/),
  });
});

test("a command that meets another version says so once, and goes on", async () => {
  const { cli, home } = await newCli();
  const older = createServer((_request, response) => response.end(JSON.stringify({ version: "0.0.1", runs: [] })));
  onTestFinished(registerApi(home, { url: (await onLoopback(older)).url, pid: process.pid, background: true }));

  expect(await cli.stint(["ls", "--json"])).toMatchObject({
    stdout: "[]",
    stderr: expect.stringMatching(/^The server is Stint 0\.0\.1 and this command is .*stint down$/),
  });
});
