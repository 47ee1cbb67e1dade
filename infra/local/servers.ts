import { messageOf } from "../../schemas/errors.ts";
import { pause } from "../async/pause.ts";
import type { Home } from "../home.ts";
import type { Log } from "../log.ts";
import { askToEnd, joinKeeper, type Membership, stopKeeper } from "./keeper-client.ts";
import type { JoinRequest, KeeperNotice } from "./keeper-protocol.ts";
import { clearAbandonedLock, hasKeeper, isLocked } from "./lock.ts";
import { findNatsServer } from "./nats-binary.ts";
import { pgliteUrl } from "./pglite-server.ts";
import { socketFolder } from "./socket-folder.ts";

export type LocalServers = {
  natsUrl?: string;
  /** PGlite may still be starting: until it is up, queries fail as in an outage. */
  databaseUrl?: string;
  /** Whether this process found no other using the home's servers. It carries no duty. */
  owned: boolean;
  /** Leaves. If no other process uses the servers, they have stopped when this returns. */
  close(): Promise<void>;
};

type Options = { home: Home; needs: { nats: boolean; postgres: boolean }; log: Log };

const RETRY_MS = 500;

/** Starts a home's servers or joins those that run, and keeps them running until `close`. */
export async function openLocalServers({ home, needs, log }: Options): Promise<LocalServers> {
  if (!needs.nats && !needs.postgres) return { owned: false, close: async () => {} };

  const natsProgram = needs.nats ? await findNatsServer(log) : undefined;
  const request: JoinRequest = { type: "join", natsProgram, postgres: needs.postgres };
  const sockets = socketFolder(home.servers);
  const place = { folder: home.servers, sockets: sockets.path };
  let wereStopped = false;

  function onNotice(notice: KeeperNotice): void {
    if (notice.type === "restarting") log.warn({ reason: notice.reason }, `${notice.server} ended, restarting it`);
    if (notice.type === "cannotWrite")
      log.warn(
        `${notice.server} cannot write to ${home.servers}. Work is paused, and goes on when that disk has room.`,
      );
    if (notice.type === "stopped") {
      wereStopped = true;
      log.warn("the local servers were told to stop; waiting until they are started again");
    }
  }

  const first = await joinKeeper(place, request, onNotice).catch((error: unknown) => {
    sockets.remove();
    throw error;
  });

  let isLeaving = false;
  const { promise: leaving, resolve: leave } = Promise.withResolvers<void>();

  /** A keeper that dies is replaced, with its servers. One that was told to stop is not. */
  async function rejoin(): Promise<Membership | undefined> {
    while (!isLeaving) {
      try {
        if (!wereStopped || hasKeeper(home.servers)) {
          const membership = await joinKeeper(place, request, onNotice);
          wereStopped = false;
          if (membership.natsUrl !== first.natsUrl) log.error("the local NATS has a new address; restart this process");
          return membership;
        }
      } catch (error) {
        log.error({ reason: messageOf(error) }, "cannot bring the local servers back; trying again");
      }
      await pause(RETRY_MS);
    }
    return undefined;
  }

  async function stayUntilLeaving(): Promise<void> {
    for (let current: Membership | undefined = first; current; current = await rejoin()) {
      await Promise.race([current.line.closed, leaving]);
      if (isLeaving) await askToEnd(current.line, "leave");
    }
    sockets.remove();
    // The keeper may have died just before it was told.
    await clearAbandonedLock(home.servers);
  }

  const left = stayUntilLeaving();
  return {
    natsUrl: first.natsUrl,
    databaseUrl: needs.postgres ? pgliteUrl(sockets.path) : undefined,
    owned: first.isFirst,
    close() {
      isLeaving = true;
      leave();
      return left;
    },
  };
}

/** Stops a home's servers, orphans included, whoever uses them. False if none ran. */
export async function stopLocalServers(home: Home): Promise<boolean> {
  const wereRunning = isLocked(home.servers);
  const sockets = socketFolder(home.servers);
  await stopKeeper({ folder: home.servers, sockets: sockets.path }).finally(() => sockets.remove());
  await clearAbandonedLock(home.servers);
  return wereRunning;
}
