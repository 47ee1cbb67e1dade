import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Command } from "commander";
import { type Home, openHome } from "../../../../infra/home.ts";
import { isAlive, registeredApis, storesOf } from "../../../../infra/local/api-registry.ts";
import { StintError } from "../../../../schemas/errors.ts";
import { counted } from "../../format.ts";
import { EXIT_CANCELLED } from "../exit-codes.ts";
import { onInterrupt } from "../interrupt.ts";
import { JSON_OPTION, type JsonOption, print, printEither, printJson, say } from "../output.ts";

export function addBackupCommands(program: Command): void {
  program
    .command("backup")
    .description("write the journal, secrets and working copies to one file; runs go on meanwhile")
    .argument("<file>", "a file that does not exist yet")
    .option(...JSON_OPTION)
    .action(backup);
  program
    .command("restore")
    .description("fill an empty home from a backup; unfinished runs go on at the next start")
    .argument("<file>", "what stint backup wrote")
    .option(...JSON_OPTION)
    .action(restore);
}

async function backup(file: string, { json }: JsonOption): Promise<void> {
  refuseRemote();
  const [home, path] = [openHome(), resolve(file)];
  refuseOtherNats(home);
  if (existsSync(path)) throw new StintError("invalid", "backup_exists", `${path} exists already. Name a new file.`);
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(EXIT_CANCELLED));
  const { writeBackup } = await import("../../../../infra/backup/backup.ts");
  const report = await writeBackup(home, process.env, path);

  for (const each of report.unreadable) say(`Left out, since it cannot be read: ${each}`);
  say(
    report.hasKey
      ? "The file holds your stored credentials and the key to them. Only you can read it; keep it that way."
      : "The file holds your stored credentials, but not the key to them. Keep STINT_SECRET_KEY safe too.",
  );
  if (json) printJson({ path, ...report });
  else print(`Wrote ${counted(report.commits, "commit")} and ${counted(report.files, "file")} to ${path}.`);
}

async function restore(file: string, { json }: JsonOption): Promise<void> {
  refuseRemote();
  const { restoreBackup } = await import("../../../../infra/backup/restore.ts");
  const { storeOptionsIn } = await import("../../../../infra/nats/store.ts");
  const interrupted = new AbortController();
  onInterrupt("restore", async () => interrupted.abort(new Error("it was interrupted")));
  const { env } = process;
  const { replicas } = storeOptionsIn(env);
  const report = await restoreBackup({ path: resolve(file), env, replicas, signal: interrupted.signal });

  if (!report.hasKey)
    say("The backup has no key to its credentials. Set STINT_SECRET_KEY as it was, before you go on.");
  printEither(
    json,
    report,
    `Restored the backup of ${report.takenAt} into ${report.home}. Unfinished runs go on at the next start.`,
  );
}

function refuseRemote(): void {
  if (!process.env.STINT_URL?.trim()) return;
  const message = "This command works on a home's files, not through the API. Run it on the server, without STINT_URL.";
  throw new StintError("invalid", "needs_home", message);
}

/** The backup would be of a store that the server does not use. */
function refuseOtherNats(home: Home): void {
  const own = storesOf(process.env).STINT_NATS_URL;
  if (registeredApis(home).every(({ pid, stores }) => !isAlive(pid) || !stores || stores.STINT_NATS_URL === own))
    return;
  const message = "This home's server was started with another STINT_NATS_URL. Set it as it is for the server.";
  throw new StintError("invalid", "other_store", message);
}
