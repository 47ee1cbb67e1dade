import { type ChildProcess, spawn } from "node:child_process";
import { closeSync, openSync } from "node:fs";
import { createRequire } from "node:module";
import { createConnection } from "node:net";
import { join } from "node:path";
import { StintError } from "../../schemas/errors.ts";
import { pause } from "../async/pause.ts";
import {
  type JoinRequest,
  KEEPER_SOCKET,
  type KeeperNotice,
  type KeeperRequest,
  type Line,
  openLine,
  SERVERS_LOG,
} from "./keeper-protocol.ts";
import { hasKeeper, keeperPid } from "./lock.ts";

export type KeeperLine = Line<KeeperRequest>;
export type Membership = Extract<KeeperNotice, { type: "joined" }> & { line: KeeperLine };

/** A home's folder for servers, and a path to it that is short enough for sockets. */
export type Place = { folder: string; sockets: string };

/** NATS reads a large store for a while after a crash. */
const START_MS = 300_000;
const STOP_MS = 30_000;
const POLL_MS = 10;

/** Joins the keeper of a place, which is started if there is none. */
export async function joinKeeper(
  place: Place,
  request: JoinRequest,
  onNotice: (notice: KeeperNotice) => void,
): Promise<Membership> {
  const deadline = performance.now() + START_MS;
  let candidate: ChildProcess | undefined;
  while (performance.now() < deadline) {
    const { line, answer } = await ask(place, request, onNotice);
    if (answer?.type === "joined") {
      // A candidate that lost and is slow to find out would take the lock after the servers have been stopped.
      while (isRunning(candidate) && candidate?.pid !== keeperPid(place.folder)) await pause(POLL_MS);
      return { ...answer, line };
    }
    if (answer?.type === "refused") {
      await askToEnd(line, "leave");
      throw startFailure(place, answer.reason);
    }
    // A candidate that finds the lock taken ends with code 0.
    if (candidate?.exitCode) throw startFailure(place, "their keeper failed");
    if (!isRunning(candidate) && !hasKeeper(place.folder)) candidate = spawnKeeper(place.folder);
    await pause(POLL_MS);
  }
  throw startFailure(place, `no answer in ${START_MS / 1000} seconds`);
}

/** Makes the keeper stop its servers, and returns when it is gone. */
export async function stopKeeper(place: Place): Promise<void> {
  const deadline = performance.now() + STOP_MS;
  while (hasKeeper(place.folder)) {
    if (performance.now() > deadline) {
      const message = `The local servers do not stop. See ${join(place.folder, SERVERS_LOG)} for their processes.`;
      throw new StintError("unavailable", "local_servers_stuck", message);
    }
    await askToEnd(
      call(place, () => {}),
      "stop",
    );
    await pause(POLL_MS);
  }
}

export async function askToEnd(line: KeeperLine, type: "leave" | "stop"): Promise<void> {
  line.send({ type });
  const patience = setTimeout(() => line.hangUp(), STOP_MS);
  await line.closed;
  clearTimeout(patience);
}

type Reply = { line: KeeperLine; answer: KeeperNotice | undefined };

/** There is no answer if no keeper listens, or if it is about to end. */
function ask(place: Place, request: JoinRequest, onNotice: (notice: KeeperNotice) => void): Promise<Reply> {
  return new Promise((resolve) => {
    let hasJoined = false;
    const line = call(place, (notice) => {
      if (hasJoined) onNotice(notice);
      else if (notice.type === "joined" || notice.type === "refused") reply(notice);
      hasJoined ||= notice.type === "joined";
    });
    const patience = setTimeout(() => line.hangUp(), START_MS);
    const reply = (answer?: KeeperNotice): void => {
      clearTimeout(patience);
      resolve({ line, answer });
    };
    line.send(request);
    void line.closed.then(() => reply());
  });
}

function call({ sockets }: Place, onNotice: (notice: KeeperNotice) => void): KeeperLine {
  return openLine(createConnection(join(sockets, KEEPER_SOCKET)), onNotice);
}

function isRunning(child: ChildProcess | undefined): boolean {
  return child?.exitCode === null && child.signalCode === null;
}

function spawnKeeper(folder: string): ChildProcess {
  const main = createRequire(import.meta.url).resolve("#dist/infra/local/keeper-main.js");
  const log = openSync(join(folder, SERVERS_LOG), "a", 0o600);
  try {
    const env = { PATH: `/usr/bin:/bin:${process.env.PATH}` };
    const keeper = spawn(process.execPath, [main], {
      cwd: folder,
      env,
      detached: true,
      stdio: ["ignore", "ignore", log],
    });
    // A failure to start shows in `exitCode`.
    keeper.on("error", () => {}).unref();
    return keeper;
  } finally {
    closeSync(log);
  }
}

function startFailure({ folder }: Place, reason: string): StintError {
  const message = `Cannot start the local servers (${reason}). See ${join(folder, SERVERS_LOG)}.`;
  return new StintError("unavailable", "local_servers_failed", message);
}
