import type { Model } from "../schemas/model.ts";
import type { RunSettings } from "../schemas/settings/agent.ts";
import { finishesWithin } from "./async/pause.ts";
import { refuseUnfinishedRestore } from "./backup/unfinished.ts";
import { Broker } from "./code-host/broker.ts";
import { Credentials } from "./credentials/credentials.ts";
import type { Home } from "./home.ts";
import { Entities } from "./journal/entities.ts";
import { Journal } from "./journal/journal.ts";
import { Snapshots } from "./journal/snapshots.ts";
import { openLocalServers } from "./local/servers.ts";
import type { Log } from "./log.ts";
import { ModelSource } from "./model-source.ts";
import { Blobs } from "./nats/blobs.ts";
import { Checkpoints } from "./nats/checkpoints.ts";
import { connectNats } from "./nats/connect.ts";
import { ensureOutsideCopy, type OutsideAccess } from "./nats/outside-copy.ts";
import { Parking } from "./nats/parking.ts";
import { openStore, type Store, type StoreOptions } from "./nats/store.ts";
import { connectPostgres } from "./postgres/connect.ts";
import type { Database, Tables } from "./postgres/tables.ts";
import { probeSandbox, type Sandbox } from "./sandbox/probe.ts";

const LAST_WRITES_MS = 1000;
/** For a process that needs none. A pool connects only on first use. */
const NO_DATABASE = "postgres:///none?host=/dev/null";
const TURNED_OFF: Sandbox = { kind: "none", reason: "It is turned off." };

/** What every service is built on. */
export interface Platform {
  log: Log;
  home: Home;
  /** The server's own. */
  env: NodeJS.ProcessEnv;
  /** True when this process serves the API beyond loopback. Settings then change only by being applied. */
  isShared: boolean;
  store: Store;
  journal: Journal;
  entities: Entities;
  blobs: Blobs;
  parking: Parking;
  checkpoints: Checkpoints;
  credentials: Credentials;
  broker: Broker;
  models: ModelSource;
  /** Connects on first use. */
  database: Database;
  /** True for the home's own database, which starts together with this process. */
  isDatabaseEmbedded: boolean;
  /** The host is probed once. */
  sandboxFor(settings: Pick<RunSettings, "sandbox">): Promise<Sandbox>;
  /** Null on a NATS server that Stint did not start. */
  outsideAccess(): Promise<OutsideAccess | null>;
  close(): Promise<void>;
}

/** The platform for one user's request: whatever is committed through it names that user. */
export function actingAs(platform: Platform, actor: string): Platform {
  const journal = platform.journal.actingAs(actor);
  return { ...platform, journal, entities: platform.entities.through(journal) };
}

export interface PlatformOptions extends StoreOptions {
  log: Log;
  home: Home;
  env: NodeJS.ProcessEnv;
  /** Without one, the home's own server is started or joined. */
  natsUrl?: string;
  databaseUrl?: string;
  /** False spares a process that reads and writes no read model from starting PGlite. */
  usesDatabase: boolean;
  models?: Record<string, Model>;
  isShared?: boolean;
}

export async function openPlatform(options: PlatformOptions): Promise<Platform> {
  const { log, home, env } = options;
  refuseUnfinishedRestore(home.root);
  const opened: (() => Promise<unknown>)[] = [];
  const close = async (): Promise<void> => {
    for (const closeOne of opened.splice(0).reverse()) await closeOne();
  };
  try {
    const needs = { nats: !options.natsUrl, postgres: options.usesDatabase && !options.databaseUrl };
    const local = await openLocalServers({ home, needs, log });
    opened.push(() => local.close());

    const database = connectPostgres<Tables>(options.databaseUrl ?? local.databaseUrl ?? NO_DATABASE, log);
    opened.push(() => finishesWithin(LAST_WRITES_MS, database.destroy()));

    const connection = await connectNats(options.natsUrl ?? local.natsUrl ?? "", log, needs.nats ? {} : env);
    opened.push(async () => {
      await finishesWithin(LAST_WRITES_MS, connection.flush()).catch(() => {});
      await connection.close();
    });

    const store = await openStore(connection, log, options);
    const [blobs, parking, checkpoints, snapshots, credentials] = await Promise.all([
      Blobs.open(store),
      Parking.open(store),
      Checkpoints.open(store),
      Snapshots.open(store, log),
      store.bucket("STINT_SECRETS").then((bucket) => Credentials.open({ bucket, home: home.root, env })),
    ]);
    let probed: Promise<Sandbox> | undefined;
    const journal = new Journal(store, blobs);
    const own = new Map(Object.entries(options.models ?? {}));
    return {
      log,
      home,
      env,
      isShared: options.isShared ?? false,
      store,
      journal,
      entities: new Entities(journal, snapshots),
      blobs,
      parking,
      checkpoints,
      credentials,
      broker: new Broker(credentials, connection, log),
      models: new ModelSource({ credentials, blobs, outages: store.outages, own }),
      database,
      isDatabaseEmbedded: needs.postgres,
      sandboxFor: async ({ sandbox }) => (sandbox === "off" ? TURNED_OFF : (probed ??= probeSandbox(env.PATH))),
      outsideAccess: async () => (needs.nats ? ensureOutsideCopy(home, log) : null),
      close,
    };
  } catch (error) {
    await close();
    throw error;
  }
}
