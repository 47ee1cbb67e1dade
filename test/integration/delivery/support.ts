import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test as base, type TestAPI, vi } from "vitest";
import type { Service } from "../../../infra/async/service.ts";
import { openHome } from "../../../infra/home.ts";
import { stamp } from "../../../infra/journal/commit.ts";
import { silentLog } from "../../../infra/log.ts";
import { queueDepths } from "../../../infra/nats/lag.ts";
import { messagesOn } from "../../../infra/nats/read.ts";
import { newId } from "../../../infra/new-id.ts";
import { openPlatform, type Platform, type PlatformOptions } from "../../../infra/platform.ts";
import { readProcessTable } from "../../../infra/processes/process-table.ts";
import { spaceEntity } from "../../../machines/space/space.ts";
import { allWork } from "../../../machines/space/state.ts";
import type { StartRun } from "../../../schemas/api/runs.ts";
import { type CloudEvent, EVENTS_STREAM } from "../../../schemas/events/public.ts";
import type { NewRunEvent, RunData, RunEvent } from "../../../schemas/events/run.ts";
import { callerCredentials } from "../../../schemas/provider-variables.ts";
import { type Runtime, type RuntimeOptions, startRuntime } from "../../../services/runtime.ts";
import { type Script, startScriptedModel } from "../../support/scripted-model.ts";
import { startNats } from "../../support/servers.ts";
import { removeFolder, temporaryFolder } from "../../support/servers/test-server.ts";
import { bash, TestStint, startedRun } from "../../support/stint.ts";

/** These tests mostly wait for leases and outages, so they run at once. Each cleans up through its own `lab`. */
export const test: TestAPI<{ lab: Lab }>["concurrent"] = base.extend<{ lab: Lab }>({
  // oxlint-disable-next-line no-empty-pattern -- vitest reads a fixture's needs from this pattern
  async lab({}, use) {
    const lab = new Lab();
    await use(lab);
    await lab.close();
  },
}).concurrent;

/** Resolves with the first value that is not false, zero or absent. */
export function until<Value>(read: () => Value | Promise<Value>) {
  return vi.waitUntil(read, { timeout: 25_000, interval: 25 });
}

export class Lab {
  readonly #cleanUps: (() => unknown)[] = [];

  afterwards(cleanUp: () => unknown) {
    this.#cleanUps.unshift(cleanUp);
  }

  async close() {
    for (const cleanUp of this.#cleanUps) await cleanUp();
  }

  /** Stops a server or a service when the test ends. */
  async keep<Started extends Service>(starting: Started | Promise<Started>) {
    const started = await starting;
    this.afterwards(() => started.stop());
    return started;
  }

  /** A connection of its own to a store, as another process would have. */
  async platform(nats: { url: string }, options: Partial<PlatformOptions> = {}) {
    const folder = temporaryFolder("platform");
    this.afterwards(() => removeFolder(folder));
    const basics = { log: silentLog, home: openHome(folder), env: {}, usesDatabase: false };
    const platform = await openPlatform({ ...basics, natsUrl: nats.url, databaseUrl: "postgres:///none", ...options });
    this.afterwards(() => platform.close());
    return platform;
  }

  /** An empty store, and no services. */
  async store(options?: Partial<PlatformOptions>) {
    const nats = await this.keep(startNats());
    return { nats, platform: await this.platform(nats, options) };
  }

  stint(options?: Parameters<TestStint["open"]>[0]) {
    const stint = new TestStint();
    this.afterwards(() => stint.close());
    return stint.open(options);
  }

  add(stint: TestStint, service: string, worker?: RuntimeOptions["worker"]) {
    return this.keep(startRuntime({ only: [service], env: stint.env, worker: { drainMs: 0, ...worker } }));
  }

  /** Starts a run against a scripted model, and returns at once. */
  async start(stint: TestStint, script: Script, request: Partial<StartRun> = {}) {
    const model = await startScriptedModel(script);
    this.afterwards(() => model.close());
    const credentials = callerCredentials(model.env);
    const body = {
      workspace: newId("ws"),
      prompt: "Do the task.",
      folder: stint.newFolder(),
      inPlace: true,
      credentials,
      ...request,
    };
    const { run } = startedRun(await stint.client.call("POST /v1/runs", { body }));
    const started = new TestRun(stint, run.runId, { ...body, folder: body.folder! });
    await started.reaches("run.requested");
    return Object.assign(started, { model, spaceId: run.spaceId });
  }
}

type Whereabouts = Pick<StartRun, "workspace" | "credentials"> & { folder: string };

export class TestRun {
  readonly #stint: TestStint;
  readonly runId: string;
  readonly where: Whereabouts;

  constructor(stint: TestStint, runId: string, where: Whereabouts) {
    this.#stint = stint;
    this.runId = runId;
    this.where = where;
  }

  /** Another run in the same space, by default the first continuation. */
  other(runId = `${this.runId}-r1`) {
    return new TestRun(this.#stint, runId, this.where);
  }

  steer(text: string) {
    const body = { text, credentials: this.where.credentials };
    return this.#stint.client.call("POST /v1/runs/{runId}/steer", { params: { runId: this.runId }, body });
  }

  pause() {
    return this.#stint.client.call("POST /v1/runs/{runId}/pause", { params: { runId: this.runId } });
  }

  resume() {
    return this.#stint.client.call("POST /v1/runs/{runId}/resume", { params: { runId: this.runId } });
  }

  stop(body: { only?: boolean } = {}) {
    return this.#stint.client.call("POST /v1/runs/{runId}/stop", { params: { runId: this.runId }, body });
  }

  async ending() {
    return (await this.#stint.wait(this.runId)).report;
  }

  async all<Type extends RunEvent["type"]>(type: Type) {
    const events = await this.#stint.events(this.runId);
    return events.filter((event) => event.type === type).map(({ data }) => data as RunData<Type>);
  }

  /** Waits until the journal holds so many events of a type. */
  async reaches(type: RunEvent["type"], count = 1) {
    await until(async () => (await this.all(type)).length >= count);
  }

  /** Waits until no agent is at work in the run's space. */
  async untilSpaceIsIdle() {
    const { spaceId } = await this.#stint.show(this.runId);
    await until(async () => allWork(await this.#stint.platform.entities.load(spaceEntity, spaceId)).length === 0);
  }

  /** The chain's processes, by the host's numbers. In a sandbox, a command knows itself by another. */
  async pids() {
    const table = await readProcessTable();
    return table.flatMap(({ pid, marker }) => (marker?.rootRunId === this.runId ? pid : []));
  }

  /** A file in the run's folder, or nothing while it is missing. */
  read(name: string) {
    const path = join(this.where.folder, name);
    return existsSync(path) ? readFileSync(path, "utf8") : "";
  }

  write(name: string) {
    writeFileSync(join(this.where.folder, name), "");
  }
}

/** From now on the process is to NATS what a dead one is. */
export function cutOff({ platform }: Runtime) {
  return platform.store.connection.close();
}

/** A command that adds a line to `starts`, and lasts until the test writes the file `go`. */
export const waitsForFile = bash("echo started >> starts; until [ -e go ]; do sleep 0.05; done");

export const SANDBOXES = ["auto", "off"] as const;

export const origin = { workspace: "acme", correlationId: "test" };

/** A public event that needs no history. */
export const timerSet = (timerId: string, dueAt = new Date()): NewRunEvent => ({
  type: "timer.set",
  data: { timerId, dueAt: dueAt.toISOString() },
});

/** Appends after whatever is there, and tells no owner. */
export async function append({ journal }: Platform, id: string, ...events: NewRunEvent[]) {
  let seq = 0;
  for await (const commit of journal.read({ kind: "run", id })) seq = commit.seq;
  return journal.append({ kind: "run", id }, origin, stamp("run", events), seq);
}

export async function publicEvents({ store }: Platform) {
  const events: (CloudEvent & { data: any })[] = [];
  for await (const message of messagesOn(store, { stream: EVENTS_STREAM, subject: ">", afterSeq: 0 }))
    events.push(message.json());
  return events;
}

export async function queueOf({ store }: Platform, service: string) {
  const depths = await store.outages.waitOut(() => queueDepths(store));
  return depths.find((depth) => depth.service === service)!;
}

export async function untilDrained(platform: Platform, service: string) {
  await until(async () => {
    const { waiting, held } = await queueOf(platform, service);
    return waiting + held === 0;
  });
}

export const count = (length: number) => Array.from({ length }, (_, index) => index);
