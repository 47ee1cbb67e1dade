import { randomUUID } from "node:crypto";
import {
  JetStreamApiError,
  type JetStreamClient,
  type JetStreamManager,
  jetstreamManager,
  StorageType,
  type StreamConfig,
} from "@nats-io/jetstream";
import { type KV, Kvm } from "@nats-io/kv";
import type { NatsConnection } from "@nats-io/transport-node";
import { z } from "zod";
import { StintError } from "../../schemas/errors.ts";
import { EVENTS_STREAM, eventSubject } from "../../schemas/events/public.ts";
import type { Log } from "../log.ts";
import { isConflict, Outages } from "./outages.ts";
import { Requests } from "./requests.ts";

const DEFAULT_PARTITIONS = 4;
const CLUSTER_REPLICAS = 3;
const REQUEST_TIMEOUT_MS = 2000;
const NO_SUITABLE_PEERS = 10005;

/** In STINT_META while a restore is under way, with the id of that attempt. */
export const RESTORING_KEY = "restoring";

const Layout = z.object({ id: z.string(), partitions: z.int().positive(), replicas: z.int().positive() });
type Layout = z.infer<typeof Layout>;

/** Stint's streams and buckets on one NATS server or cluster. */
export interface Store extends Layout {
  connection: NatsConnection;
  client: JetStreamClient;
  manager: JetStreamManager;
  requests: Requests;
  outages: Outages;
  /** Opens a key-value bucket, and makes it if need be. */
  bucket(name: string): Promise<KV>;
  /** Makes one small write, and fails instead of waiting when the store does not take it. */
  probe(): Promise<void>;
}

/** Both count only when the store is first made. */
export interface StoreOptions {
  partitions?: number;
  replicas?: number;
}

export function storeOptionsIn(env: NodeJS.ProcessEnv): StoreOptions {
  return { partitions: countIn(env, "STINT_PARTITIONS", 64), replicas: countIn(env, "STINT_NATS_REPLICAS", 5) };
}

function countIn(env: NodeJS.ProcessEnv, name: string, max: number): number | undefined {
  if (!env[name]) return undefined;
  const count = Number(env[name]);
  if (Number.isInteger(count) && count >= 1 && count <= max) return count;
  throw new StintError(
    "invalid",
    "environment_invalid",
    `${name} is "${env[name]}". Give a whole number from 1 to ${max}.`,
  );
}

/** With those behind its buckets. */
export async function streamsOfStint(connection: NatsConnection): Promise<string[]> {
  const names = await Array.fromAsync((await jetstreamManager(connection)).streams.names());
  return names.filter((name) => /^(KV_|OBJ_)?STINT_/.test(name));
}

export function journalStream(partition: number): string {
  return `STINT_JOURNAL_${partition}`;
}

export function partitionsOf(store: Pick<Layout, "partitions">): number[] {
  return Array.from({ length: store.partitions }, (_, partition) => partition);
}

export async function openStore(
  connection: NatsConnection,
  log: Log,
  options: StoreOptions & { restoring?: string } = {},
): Promise<Store> {
  const outages = new Outages(connection, log);
  const manager = await jetstreamManager(connection, { checkAPI: false, timeout: REQUEST_TIMEOUT_MS });
  const client = manager.jetstream();
  // A direct get may be answered by a replica that is behind.
  const openBucket = (name: string, replicas: number): Promise<KV> =>
    outages.waitOut(() => new Kvm(client).create(name, { replicas, history: 1, allow_direct: false }));

  const wanted: Layout = {
    id: randomUUID(),
    partitions: options.partitions ?? DEFAULT_PARTITIONS,
    replicas: options.replicas ?? (connection.info?.cluster ? CLUSTER_REPLICAS : 1),
  };
  if (wanted.replicas > 1 && !connection.info?.cluster) {
    const message = `A single NATS server cannot keep ${wanted.replicas} replicas. Unset STINT_NATS_REPLICAS, or name a cluster in STINT_NATS_URL.`;
    throw new StintError("invalid", "replicas_need_cluster", message);
  }
  const meta = await openBucket("STINT_META", wanted.replicas).catch((error: unknown) => {
    const isUnplaced = error instanceof JetStreamApiError && error.code === NO_SUITABLE_PEERS;
    throw isUnplaced ? tooFewNodes(wanted.replicas, error) : error;
  });
  if (options.restoring) await meta.create(RESTORING_KEY, options.restoring);
  else if ((await outages.waitOut(() => meta.get(RESTORING_KEY)))?.operation === "PUT") throw unfinishedRestore();
  const layout = await outages.waitOut(() => agreeOnLayout(meta, wanted));

  const addStream = (name: string, subject: string): Promise<unknown> => {
    // No compression: after a kill it corrupts a replica on 2.15, and brings deleted messages back on 2.10.
    const config: Partial<StreamConfig> = { subjects: [subject], storage: StorageType.File };
    return outages.waitOut(() => manager.streams.add({ ...config, name, num_replicas: layout.replicas }));
  };
  await Promise.all([
    addStream(EVENTS_STREAM, eventSubject("*", ">")),
    ...partitionsOf(layout).map((partition) => addStream(journalStream(partition), `stint.journal.${partition}.>`)),
  ]);
  return {
    ...layout,
    connection,
    client,
    manager,
    requests: new Requests(connection, REQUEST_TIMEOUT_MS),
    outages,
    bucket: (name) => openBucket(name, layout.replicas),
    async probe() {
      await meta.put("probe", new Date().toISOString());
    },
  };
}

export function unfinishedRestore(): StintError {
  const message =
    "A restore into this NATS has not finished. Wait for it, run stint restore again with the STINT_HOME that it had, or name another NATS.";
  return new StintError("conflict", "restore_unfinished", message);
}

function tooFewNodes(replicas: number, cause: Error): StintError {
  const message =
    `The NATS cluster cannot place ${replicas} replicas (${cause.message}). Start its missing nodes, or lower ` +
    "STINT_NATS_REPLICAS. If all are up, restart them: NATS 2.10 at times leaves a node out of a new cluster.";
  return new StintError("unavailable", "too_few_nodes", message, { cause });
}

/** The first process to record a layout wins, so that all of them make identical streams. */
async function agreeOnLayout(meta: KV, wanted: Layout): Promise<Layout> {
  for (;;) {
    const recorded = await meta.get("layout");
    if (recorded) return Layout.parse(recorded.json());
    await meta.create("layout", JSON.stringify(wanted)).catch((error: unknown) => {
      if (!isConflict(error)) throw error;
    });
  }
}
