// PGlite as a server. It keeps its data, and listens, in the current folder.
import { existsSync } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { setFlagsFromString } from "node:v8";
import { PGlite, protocol } from "@electric-sql/pglite";
import { PGLiteSocketServer } from "@electric-sql/pglite-socket";
import { messageOf } from "../../schemas/errors.ts";
import { PGLITE_DATA, PGLITE_READY, PGLITE_SOCKET } from "./pglite-server.ts";
import { keepTidy } from "./pglite-upkeep.ts";

/** Whole pages in the log guard against a power cut, which PGlite does not outlast anyway, as it never syncs. */
const OPTIONS = {
  startParams: [...PGlite.defaultStartParams, "-c", "full_page_writes=off", "-c", "max_wal_size=256MB"],
};

/** A kill during the first start would leave a folder that never opens, so it gets its name only when whole. */
async function create(): Promise<void> {
  const draft = `${PGLITE_DATA}.new`;
  await rm(draft, { recursive: true, force: true });
  await (await PGlite.create(draft)).close();
  await rename(draft, PGLITE_DATA);
}

async function open(): Promise<PGlite> {
  if (existsSync(PGLITE_DATA)) {
    try {
      return await PGlite.create(PGLITE_DATA, OPTIONS);
    } catch (error) {
      console.error(`The read models no longer open (${messageOf(error)}). Starting with empty ones.`);
      await rm(PGLITE_DATA, { recursive: true, force: true });
    }
  }
  await create();
  return PGlite.create(PGLITE_DATA, OPTIONS);
}

/** After a panic, as on a full disk, PGlite would live on without ever answering. Ending gets it restarted. */
function endOnPanic(db: PGlite): void {
  Object.assign(db.Module, {
    onAbort() {
      console.error("Postgres gave up. Is the disk full?");
      process.exit(1);
    },
  });
}

/**
 * The socket server rolls back for a client that vanished, through `exec`. If that client's query had just failed,
 * Postgres ignores everything until a Sync message, and the failed transaction would stay open for all.
 */
function syncBeforeRollback(db: PGlite): void {
  const exec = db.exec.bind(db);
  db.exec = async (...args) => {
    await db.execProtocolRaw(protocol.serialize.sync());
    return exec(...args);
  };
}

// By default V8 optimises so much of Postgres that a start takes a quarter more CPU. This leaves it the hottest parts.
setFlagsFromString("--wasm-tiering-budget=1000000000");
const db = await open();
endOnPanic(db);
syncBeforeRollback(db);
await rm(PGLITE_SOCKET, { force: true });
// A client that freezes in a transaction holds up all others, until the idle limit drops it.
const server = new PGLiteSocketServer({ db, path: PGLITE_SOCKET, maxConnections: 1000, idleTimeout: 60_000 });
await server.start();
const stopping = new AbortController();
process.once("SIGTERM", () => {
  stopping.abort();
  void server
    .stop()
    .then(() => db.close())
    .finally(() => process.exit());
});
console.error(PGLITE_READY);
// A failure ends the process, which gets it restarted.
await keepTidy(db, stopping.signal);
