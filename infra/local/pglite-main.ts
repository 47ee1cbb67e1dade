// PGlite as a server. It keeps its data, and listens, in the current folder.
import { existsSync } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { PGlite } from "@electric-sql/pglite";
import { PGLiteSocketServer } from "@electric-sql/pglite-socket";
import { messageOf } from "../../schemas/errors.ts";
import { PGLITE_DATA, PGLITE_READY, PGLITE_SOCKET } from "./pglite-server.ts";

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
      return await PGlite.create(PGLITE_DATA);
    } catch (error) {
      console.error(`The read models no longer open (${messageOf(error)}). Starting with empty ones.`);
      await rm(PGLITE_DATA, { recursive: true, force: true });
    }
  }
  await create();
  return PGlite.create(PGLITE_DATA);
}

const db = await open();
await rm(PGLITE_SOCKET, { force: true });
// A client that freezes in a transaction holds up all others, until the idle limit drops it.
const server = new PGLiteSocketServer({ db, path: PGLITE_SOCKET, maxConnections: 1000, idleTimeout: 60_000 });
await server.start();
process.once("SIGTERM", () => {
  void server
    .stop()
    .then(() => db.close())
    .finally(() => process.exit());
});
console.error(PGLITE_READY);
