import { errors, type NatsConnection } from "@nats-io/transport-node";

const SUBJECT = "stint.backup";
const ANSWER_MS = 2000;

/** Keeps purges from deleting anything for as long as the connection lasts. */
export async function announceBackup(connection: NatsConnection): Promise<void> {
  connection.subscribe(SUBJECT, {
    callback(error, question) {
      if (!error) question.respond();
    },
  });
  await connection.flush();
}

/** A backup that is too busy to answer counts too. */
export function isBackupRunning(connection: NatsConnection): Promise<boolean> {
  return connection.request(SUBJECT, "", { timeout: ANSWER_MS }).then(
    () => true,
    (error: unknown) => !(error instanceof errors.RequestError && error.isNoResponders()),
  );
}
