import { finishesWithin } from "../../../../infra/async/pause.ts";
import { freeBytes, FULL_DISK_BYTES } from "../../../../infra/local/full-disk.ts";
import { durabilityWarning } from "../../../../infra/nats/durability.ts";
import { queueDepths, relayLag } from "../../../../infra/nats/lag.ts";
import { describeOutage, isStoreFull, type Outage } from "../../../../infra/nats/outages.ts";
import type { Platform } from "../../../../infra/platform.ts";
import type { Check } from "../../../../schemas/api/server.ts";
import { messageOf } from "../../../../schemas/errors.ts";
import { projectionProgress, whenReachable } from "./read-models.ts";

const CHECK_TIMEOUT_MS = 20_000;
const LAG_WARNING_EVENTS = 1000;
const LOW_DISK_BYTES = 2 ** 30;
const SHOWN_PARKED_EVENTS = 10;

type Finding = Omit<Check, "name">;

type Checks = Record<string, (platform: Platform) => Promise<Finding | Check[]>>;

const foundations: Checks = { nats, storage, sandbox };
/** These would only wait while NATS is away. */
const throughNats: Checks = { postgres, relay, services, parked };

/** What `stint doctor` shows. One check that fails or hangs does not hide the others. */
export async function runChecks(platform: Platform): Promise<Check[]> {
  const found = await runAll(platform, foundations);
  const isNatsAway = found.some(({ name, state }) => name === "nats" && state === "failed");
  return isNatsAway ? found : [...found, ...(await runAll(platform, throughNats))];
}

async function runAll(platform: Platform, checks: Checks): Promise<Check[]> {
  const results = Object.entries(checks).map(async ([name, check]): Promise<Check[]> => {
    const finding = check(platform).catch((error: unknown): Finding => ({ state: "failed", detail: messageOf(error) }));
    if (!(await finishesWithin(CHECK_TIMEOUT_MS, finding))) return [{ name, state: "failed", detail: "No answer." }];
    const found = await finding;
    return Array.isArray(found) ? found : [{ name, ...found }];
  });
  return (await Promise.all(results)).flat();
}

/** The writes that are held up may be another process's, so this one tries a write of its own. */
async function findOutage({ store }: Platform): Promise<Pick<Outage, "storeFull" | "reason"> | undefined> {
  return (
    store.outages.current ??
    store.probe().then(
      () => undefined,
      (error: unknown) => ({ storeFull: isStoreFull(error), reason: describeOutage(error) }),
    )
  );
}

async function nats(platform: Platform): Promise<Finding> {
  const { store } = platform;
  const outage = await findOutage(platform);
  if (outage && !outage.storeFull) return { state: "failed", detail: outage.reason };
  const detail = `NATS ${store.connection.info?.version}, ${store.partitions} partitions, replicas: ${store.replicas}`;
  const warning = await durabilityWarning(store);
  return warning ? { state: "warning", detail: `${detail}. ${warning}` } : { state: "ok", detail };
}

async function storage(platform: Platform): Promise<Finding> {
  const { store, home } = platform;
  const outage = await findOutage(platform);
  if (outage?.storeFull) return { state: "failed", detail: outage.reason };
  const free = freeBytes(home.root);
  // On a full disk, NATS 2.15 does not say so but stops answering.
  const used = outage ? "" : `${mib((await store.manager.getAccountInfo()).storage)} stored; `;
  const detail = `${used}${mib(free)} free on the disk of ${home.root}`;
  if (free >= LOW_DISK_BYTES) return { state: "ok", detail };
  return free < FULL_DISK_BYTES
    ? {
        state: "failed",
        detail: `The disk is full: ${detail}. Free some space. A NATS of your own may then need a restart.`,
      }
    : { state: "warning", detail: `${detail}. Work pauses when the disk is full.` };
}

async function sandbox(platform: Platform): Promise<Finding> {
  const found = await platform.sandboxFor({ sandbox: "auto" });
  return found.kind === "none"
    ? { state: "warning", detail: `None, so an agent's commands have your user's rights. ${found.reason}` }
    : { state: "ok", detail: `${found.kind} (${found.program})` };
}

async function postgres(platform: Platform): Promise<Finding> {
  const { done, total } = await whenReachable(platform, () => projectionProgress(platform));
  return lag(total - done, "commits wait for the projector");
}

async function relay({ store, checkpoints }: Platform): Promise<Finding> {
  return lag(await relayLag(store, checkpoints), "commits wait for the relay");
}

async function services({ store }: Platform): Promise<Check[]> {
  return (await queueDepths(store)).map(({ service: name, waiting, held, isServed }) => {
    const finding = lag(waiting, `events wait, ${held} in hand`);
    if (waiting === 0 || isServed) return { name, ...finding };
    const detail = `${finding.detail}, and no ${name} has room for them. Start one: stint serve --only ${name}`;
    return { name, state: "warning", detail };
  });
}

async function parked({ parking }: Platform): Promise<Finding> {
  const events = await parking.list();
  if (events.length === 0) return { state: "ok", detail: "No event is parked" };
  const lines = events
    .slice(0, SHOWN_PARKED_EVENTS)
    .map(({ service, entity, type, error }) => `${service}: ${type} of ${entity}: ${error.split("\n")[0]}`);
  const heading = `Parked events: ${events.length}. Mend the cause, then run stint doctor --retry-parked`;
  return { state: "failed", detail: [heading, ...lines].join("\n") };
}

function lag(count: number, what: string): Finding {
  return { state: count < LAG_WARNING_EVENTS ? "ok" : "warning", detail: `${count} ${what}` };
}

function mib(bytes: number): string {
  return `${Math.round(bytes / 2 ** 20).toLocaleString("en")} MiB`;
}
