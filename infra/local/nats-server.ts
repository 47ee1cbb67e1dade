import { statfsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { ServerCommand } from "./server-process.ts";

/** How to reach a local NATS server. Each password belongs to the user of the same name. */
export type NatsAccess = { port: number; passwords: { stint: string; outside: string; copier: string } };

export function natsUrl({ port, passwords }: NatsAccess, user: keyof NatsAccess["passwords"]): string {
  return `nats://${user}:${passwords[user]}@127.0.0.1:${port}`;
}

/** The stream that outside consumers get a copy of, and the subject prefixes under which it crosses to them. */
export const COPY = { stream: "STINT_EVENTS", api: "copy.api", deliver: "copy.deliver" };

const CONSUMER_SUBJECTS = [
  "$JS.API.INFO",
  "$JS.API.STREAM.NAMES",
  "$JS.API.STREAM.LIST",
  "$JS.API.STREAM.INFO.*",
  "$JS.API.STREAM.MSG.GET.*",
  "$JS.API.CONSUMER.>",
  "$JS.ACK.>",
  "$JS.FC.>",
];

/** The store's limit. The default is a share of what is free at start, so a half-full store would refuse writes. */
export function diskBytes(folder: string): number {
  const { blocks, bsize } = statfsSync(folder);
  return blocks * bsize;
}

/** Stint's own server, with its store in the working folder. NATS reads JSON as well as its own syntax. */
export function natsConfig({ port, passwords }: NatsAccess, maxStoreBytes: number): object {
  const serverReport = "$SYS.REQ.SERVER.*.VARZ";
  // What a mirror needs, and no more. This request makes a new reader: it cannot name, change or delete one.
  const createReader = `$JS.API.CONSUMER.CREATE.${COPY.stream}`;
  const flowControl = "$JS.FC.>";
  const deliveries = `${COPY.deliver}.>`;
  return {
    listen: `127.0.0.1:${port}`,
    jetstream: {
      store_dir: "nats",
      sync_interval: "always",
      max_file_store: maxStoreBytes,
    },
    system_account: "SYSTEM",
    accounts: {
      SYSTEM: { exports: [{ service: serverReport, accounts: ["STINT"] }] },
      STINT: {
        jetstream: "enabled",
        users: [{ user: "stint", password: passwords.stint }],
        imports: [{ service: { account: "SYSTEM", subject: serverReport } }],
        exports: [
          { service: createReader, response_type: "stream", accounts: ["OUTSIDE"] },
          { service: flowControl, accounts: ["OUTSIDE"] },
          { stream: deliveries, accounts: ["OUTSIDE"] },
        ],
      },
      // Permissions alone confine nobody: a client can have the server answer on any subject of its own account.
      OUTSIDE: {
        jetstream: { max_streams: 1 },
        users: [
          { user: "copier", password: passwords.copier },
          { user: "outside", password: passwords.outside, permissions: { publish: CONSUMER_SUBJECTS } },
        ],
        imports: [
          { service: { account: "STINT", subject: createReader }, to: createReader.replace("$JS.API", COPY.api) },
          { service: { account: "STINT", subject: flowControl } },
          { stream: { account: "STINT", subject: deliveries } },
        ],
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
