import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test, vi } from "vitest";
import { Ledger } from "../../../infra/processes/ledger.ts";
import { readFromPs, readProcessTable } from "../../../infra/processes/process-table.ts";
import type { ProcessScope } from "../../../infra/processes/scope.ts";
import { ProcessSupervisor } from "../../../infra/processes/supervisor.ts";
import { isRunning, pidsIn } from "../../support/processes.ts";
import { soon } from "../../support/waiting.ts";

const isLinux = process.platform === "linux";
const owner = { rootRunId: "chain", runId: "run", epoch: 1 };
const shell = (script: string, env = {}) => ({ file: "bash", args: ["-c", script], cwd: "/", env });

/** Three children: an orphan in a session of its own, an orphan with no environment, and one that ignores SIGTERM. */
const HARD_TO_END = `
  "${process.execPath}" -e 'const { spawn } = require("node:child_process");
    const child = spawn(process.execPath, ["-e", "setTimeout(() => {}, 6e5)"], { detached: true, stdio: "ignore" });
    child.unref(); console.log("pid " + child.pid)'
  (env -i sleep 600 & echo pid $!)
  (trap '' TERM; sleep 600 & echo pid $!)`;

function supervise(storeId: string = randomUUID(), env?: NodeJS.ProcessEnv) {
  const supervisor = new ProcessSupervisor({ storeId, env });
  onTestFinished(() => supervisor.close());
  return supervisor;
}

async function run(scope: ProcessScope, script: string, env = {}) {
  let output = "";
  const started = await scope.startCommand(shell(script, env), (chunk) => void (output += chunk.toString()));
  await started.exited;
  return { ...started, output };
}

const sleeper = async (scope: ProcessScope) => (await scope.startCommand(shell("sleep 600"), () => undefined)).pid;
const rowOf = async (pid: number) => (await readProcessTable()).find((row) => row.pid === pid)!;

/** Resolves when a worker in another process has started `count` processes. */
async function startOwner(storeId: string, count: number, ...args: string[]) {
  const worker = spawn(process.execPath, [join(import.meta.dirname, "owner.mjs"), storeId, ...args]);
  onTestFinished(() => void worker.kill("SIGKILL"));
  let output = "";
  worker.stdout.on("data", (chunk) => (output += chunk));
  await vi.waitUntil(() => pidsIn(output).length === count, soon);
  return { worker, pids: pidsIn(output) };
}

test("a process gets the allowed variables and its own, and no others", async () => {
  const allowed = { PATH: process.env.PATH, HOME: "/home/a", LC_CTYPE: "C", https_proxy: "p", SSL_CERT_FILE: "c" };
  const hidden = [
    "ANTHROPIC_API_KEY",
    "GITHUB_TOKEN",
    "STINT_TOKEN",
    "STINT_NATS_URL",
    "LD_PRELOAD",
    "NODE_OPTIONS",
    "BASH_ENV",
    "SSH_AUTH_SOCK",
  ];
  const scope = supervise(undefined, { ...allowed, ...Object.fromEntries(hidden.map((name) => [name, "x"])) }).scope(
    owner,
  );
  const { stdout } = await scope.startProgram({ file: "env", args: [], cwd: "/", env: { OWN: "1" } });
  const names = (await text(stdout)).match(/^\w+/gm)!;
  expect(names.toSorted()).toEqual([...Object.keys(allowed), "OWN", "STINT_PROCESS"].toSorted());
});

test("a scope's wrapper rewrites every command, and cannot lose the marker", async () => {
  const scope = supervise().scope(owner, ({ file, args, cwd, env }) => ({
    file: "env",
    args: [`WRAPPED=${env.OWN}`, file, ...args],
    cwd,
    env: { PATH: env.PATH! },
  }));
  const { output } = await run(scope, 'echo "$WRAPPED,$OWN,${STINT_PROCESS:+marked}"', { OWN: "yes" });
  expect(output).toBe("yes,,marked\n");
});

test("a program can be talked to", async () => {
  const program = await supervise().scope(owner).startProgram(shell("read line; echo out $line; echo err >&2; cat"));
  const outputs = Promise.all([text(program.stdout), text(program.stderr)]);
  program.stdin.end("hello\n");
  expect(await outputs).toEqual(["out hello\n", "err\n"]);
  expect(await program.exited).toBe(0);
});

test("a program that does not exist is named", async () => {
  const start = supervise().scope(owner).startProgram({ file: "no-such-program", args: [], cwd: "/", env: {} });
  await expect(start).rejects.toThrow("Cannot start no-such-program: it was not found");
});

test("many commands at once each get their own output, whole", async () => {
  const scope = supervise().scope(owner);
  const numbers = Array.from({ length: 70 }, (_, number) => number);
  const outputs = await Promise.all(numbers.map(async (n) => (await run(scope, `printf %0100000d ${n}`)).output));
  expect(outputs.map((output) => [output.length, Number(output)])).toEqual(numbers.map((n) => [100_000, n]));
});

test("ending a command ends all that it started, and nothing else of the run", async () => {
  const scope = supervise().scope(owner);
  const other = await sleeper(scope);
  const { output, end } = await run(scope, HARD_TO_END);
  expect(pidsIn(output).map(isRunning)).toEqual([true, true, true]);
  await end();
  expect([...pidsIn(output), other].map(isRunning)).toEqual([false, false, false, true]);
});

test("ending a chain ends the processes of all its runs, and of no other chain or store", async () => {
  const supervisor = supervise();
  const pids = await Promise.all([
    sleeper(supervisor.scope(owner)),
    sleeper(supervisor.scope({ ...owner, runId: "run-r1" })),
    sleeper(supervisor.scope({ ...owner, rootRunId: "chain2", runId: "run2" })),
    sleeper(supervise().scope(owner)),
  ]);
  await supervisor.endChain("chain");
  expect(pids.map(isRunning)).toEqual([false, false, true, true]);
});

test("a fenced owner ends only its own processes, and starts no more", async () => {
  const storeId = randomUUID();
  const supervisor = supervise(storeId);
  const fenced = supervisor.scope(owner);
  const scopes = [fenced, supervisor.scope({ ...owner, epoch: 2 }), supervise(storeId).scope({ ...owner, epoch: 3 })];
  const pids = await Promise.all(scopes.map(sleeper));
  await fenced.end();
  expect(pids.map(isRunning)).toEqual([false, true, true]);
  await expect(sleeper(fenced)).rejects.toThrow("no longer owns run run");
});

test("a killed worker's processes die, and its watcher leaves nothing behind", async () => {
  const { worker, pids } = await startOwner(
    randomUUID(),
    4,
    `${HARD_TO_END}; "${process.execPath}" -e "setTimeout(() => {}, 6e5)"`,
  );
  const { supervisorId } = (await rowOf(pids[1]!)).marker!;
  worker.kill("SIGKILL");
  await expect.poll(() => pids.filter(isRunning), soon).toEqual([]);
  await expect
    .poll(async () => (await readProcessTable()).some((row) => row.watches === supervisorId), soon)
    .toBe(false);
  expect(existsSync(new Ledger(supervisorId).folder)).toBe(false);
});

test("so does one that it had only just started", async () => {
  const { pids } = await startOwner(randomUUID(), 1, "sleep 600", "dies-at-once");
  await expect.poll(() => pids.filter(isRunning), soon).toEqual([]);
});

test("a new owner ends the processes of a frozen one, and not its own or another store's", async () => {
  const storeId = randomUUID();
  const { worker, pids } = await startOwner(storeId, 4, `${HARD_TO_END}; exec env -i sleep 600`);
  worker.kill("SIGSTOP");
  const supervisor = supervise(storeId);
  const spared = await Promise.all([
    sleeper(supervisor.scope({ ...owner, epoch: 2 })),
    sleeper(supervise().scope(owner)),
  ]);
  expect(pids.map(isRunning)).toEqual([true, true, true, true]);

  await supervisor.endEarlierOwners({ runId: "run", epoch: 2 });
  expect(pids.filter(isRunning)).toEqual([]);
  expect(spared.map(isRunning)).toEqual([true, true]);
});

test("a worker's processes are found through its ledger alone", async () => {
  const storeId = randomUUID();
  const { worker, pids } = await startOwner(storeId, 2, "exec env -i sh -c 'sleep 600 & echo pid $!'");
  worker.kill("SIGSTOP");
  await supervise(storeId).endEarlierOwners({ runId: "run", epoch: 2 });
  expect(pids.filter(isRunning)).toEqual([]);
});

test("a supervisor gets over the loss of its temporary folder, and closing leaves nothing", async () => {
  const supervisor = supervise();
  const scope = supervisor.scope(owner);
  const { output } = await run(scope, "echo $STINT_PROCESS");
  const supervisorId = output.split("/")[1]!;
  const { folder } = new Ledger(supervisorId);
  rmSync(folder, { recursive: true });
  const pid = await sleeper(scope);

  await supervisor.close();
  expect(isRunning(pid) || existsSync(folder)).toBe(false);
  expect((await readProcessTable()).filter((row) => row.watches === supervisorId)).toEqual([]);
});

test.runIf(isLinux)("the table from ps, which macOS uses, agrees with the one from /proc", async () => {
  const pid = await sleeper(supervise("a store/with odd characters").scope(owner));
  await expect.poll(async () => (await rowOf(pid)).marker?.storeId, soon).toBe("a store/with odd characters");
  const row = await rowOf(pid);
  await expect.poll(async () => (await readFromPs("e")).find((other) => other.pid === pid), soon).toEqual(row);
});
