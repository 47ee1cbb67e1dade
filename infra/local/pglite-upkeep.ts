import { type PGlite, protocol } from "@electric-sql/pglite";
import { pause } from "../async/pause.ts";

const LOG_BYTES_PER_ROUND = 128 * 2 ** 20;
const CHECK_MS = 2000;
const TURN_MS = 10;

/**
 * PGlite runs none of Postgres's background processes. Without this its write-ahead log and its dead rows would grow
 * for as long as it lives.
 */
export async function keepTidy(db: PGlite, stopping: AbortSignal): Promise<void> {
  const currentRound = async (): Promise<unknown> => {
    const messages = await betweenClients(db, `select div(pg_current_wal_lsn() - '0/0', ${LOG_BYTES_PER_ROUND})`);
    return messages.find((message) => message instanceof protocol.messages.DataRowMessage)?.fields[0];
  };
  for (let tidied = await currentRound(); ;) {
    await pause(CHECK_MS, stopping);
    if (stopping.aborted) return;
    if ((await currentRound()) === tidied) continue;
    await betweenClients(db, "vacuum");
    await betweenClients(db, "checkpoint");
    tidied = await currentRound();
  }
}

/** All clients share one session, so a statement must not land in another's transaction. */
async function betweenClients(db: PGlite, statement: string): Promise<unknown[]> {
  for (;;) {
    const result = await db.runExclusive(async () =>
      db.isInTransaction() ? undefined : db.execProtocol(protocol.serialize.query(statement)),
    );
    if (result) return result.messages;
    await pause(TURN_MS);
  }
}
