import { fork } from "node:child_process";
import { closeSync, openSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { pause } from "../../../infra/async/pause.ts";
import { createOnce } from "../../../infra/files/create-once.ts";
import type { Home } from "../../../infra/home.ts";
import { isAlive } from "../../../infra/local/api-registry.ts";
import { type ErrorKind, StintError } from "../../../schemas/errors.ts";
import { say } from "./output.ts";

/** A first start may have to fetch nats-server. */
const START_UP_MS = 120_000;
const POLL_MS = 50;
const IDLE_EXIT_SECONDS = 15 * 60;
/** Each caller sends its own. A server that kept the first caller's would spend them on everyone's runs. */
const CALLERS_OWN = /^(ANTHROPIC|OPENAI)_/;
/** The server works in another folder than its caller. */
const PATHS = ["STINT_NATS_SERVER", "STINT_NATS_CREDS", "STINT_NATS_CA", "STINT_NATS_CERT", "STINT_NATS_KEY"];

/** What a background server tells the command that started it. */
export type StartReport = { ready: true } | { kind: ErrorKind; code: string; message: string };

/** Of several commands that find no server at once, one starts it and the others wait. */
export async function startBackgroundServer<Found>(home: Home, find: () => Promise<Found | undefined>): Promise<Found> {
  const turnPath = join(home.servers, "starting");
  const logPath = join(home.root, "stint.log");
  const deadline = performance.now() + START_UP_MS;
  while (performance.now() < deadline) {
    const starter = Number(createOnce(turnPath, String(process.pid)));
    const isMyTurn = starter === process.pid;
    try {
      if (isMyTurn && !(await find())) await launch(home, logPath);
    } finally {
      if (isMyTurn || !isAlive(starter)) rmSync(turnPath, { force: true });
    }
    const entry = await find();
    if (entry) return entry;
    await pause(POLL_MS);
  }
  rmSync(turnPath, { force: true });
  throw new StintError(
    "unavailable",
    "server_not_started",
    `The server did not start in time. See ${logPath}, and try again.`,
  );
}

async function launch(home: Home, logPath: string): Promise<void> {
  const log = openSync(logPath, "a", 0o600);
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !CALLERS_OWN.test(name)));
  for (const name of PATHS) env[name] &&= resolve(env[name]);
  const server = fork(new URL("./main.js", import.meta.url), ["serve", "--idle-exit", String(IDLE_EXIT_SECONDS)], {
    cwd: home.root,
    env: { ...env, STINT_HOME: home.root, STINT_LOG_PATH: logPath },
    detached: true,
    execArgv: [],
    stdio: ["ignore", log, log, "ipc"],
  });
  closeSync(log);

  const report = await new Promise<StartReport>((settle) => {
    server.once("message", settle);
    server.once("close", () =>
      settle({
        kind: "unavailable",
        code: "server_not_started",
        message: `The server ended at once. See ${logPath}.`,
      }),
    );
  });
  if (server.connected) server.disconnect();
  server.unref();
  if (!("ready" in report)) throw new StintError(report.kind, report.code, report.message);
  say(`Started a Stint server in the background (log: ${logPath}). It leaves when idle, or on stint down.`);
}
