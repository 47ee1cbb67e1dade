import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { ServerCommand } from "./server-process.ts";

/** How to reach a local NATS server. Each password belongs to the user of the same name. */
export type NatsAccess = { port: number; passwords: { stint: string; outside: string; copier: string } };

export function natsUrl({ port, passwords }: NatsAccess, user: keyof NatsAccess["passwords"]): string {
  return `nats://${user}:${passwords[user]}@127.0.0.1:${port}`;
}

/** Stint's own server, with its store in the working folder. NATS reads JSON as well as its own syntax. */
export function natsConfig({ port, passwords }: NatsAccess, maxStoreBytes: number): object {
  const serverReport = "$SYS.REQ.SERVER.*.VARZ";
  return {
    listen: `127.0.0.1:${port}`,
    jetstream: {
      store_dir: "nats",
      sync_interval: "always",
      // The default is a share of what is free at start, so a half-full store would refuse writes after a restart.
      max_file_store: maxStoreBytes,
    },
    system_account: "SYSTEM",
    accounts: {
      SYSTEM: { exports: [{ service: serverReport, accounts: ["STINT"] }] },
      STINT: {
        jetstream: "enabled",
        users: [{ user: "stint", password: passwords.stint }],
        imports: [{ service: { account: "SYSTEM", subject: serverReport } }],
      },
    },
  };
}

/** The configuration goes into a private file, because a command line shows its passwords to every user. */
export function natsCommand(program: string, folder: string, config: object): ServerCommand {
  const file = join(folder, "nats.conf");
  writeFileSync(file, JSON.stringify(config, null, 2), { mode: 0o600 });
  return { program, args: ["--config", file], cwd: folder, readyText: "Server is ready" };
}
